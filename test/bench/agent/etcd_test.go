package agent_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

// etcd stores the host's nodes and pods as its API server would, in a small part of the time.
// One gRPC call, written by hand, spares the module etcd's client.
type etcd struct {
	url     string
	client  *http.Client
	encoder runtime.Encoder
	// txn is a TxnRequest that has yet to be sent, with that many puts.
	txn  []byte
	puts int
}

func newEtcd(b *testing.B, l *lab.Lab) *etcd {
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	b.Cleanup(transport.CloseIdleConnections)
	encoder := scheme.Codecs.WithoutConversion().EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	return &etcd{url: l.Etcd, client: &http.Client{Transport: transport}, encoder: encoder}
}

// field appends a protobuf field of bytes.
func field(message []byte, number byte, value []byte) []byte {
	return append(binary.AppendUvarint(append(message, number<<3|2), uint64(len(value))), value...)
}

// put takes a node or a pod, which is stored by the next flush at the latest.
func (e *etcd) put(b *testing.B, object client.Object) {
	const mostPuts = 64
	key := "/host/minions/" + object.GetName()
	if object.GetNamespace() != "" {
		key = "/host/pods/" + object.GetNamespace() + "/" + object.GetName()
	}
	value, err := runtime.Encode(e.encoder, object)
	Must(b, err)
	putRequest := field(field(nil, 1, []byte(key)), 2, value)
	e.txn = field(e.txn, 2, field(nil, 2, putRequest))
	e.puts++
	if e.puts == mostPuts {
		e.flush(b)
	}
}

func (e *etcd) flush(b *testing.B) {
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(e.txn))), e.txn...)
	e.txn, e.puts = e.txn[:0], 0
	response, err := e.client.Post(e.url+"/etcdserverpb.KV/Txn", "application/grpc", bytes.NewReader(frame))
	Must(b, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	Must(b, err)
	Must(b, Want(response.Trailer.Get("Grpc-Status") == "0", "etcd answers %v %v", response.Header, response.Trailer))
}
