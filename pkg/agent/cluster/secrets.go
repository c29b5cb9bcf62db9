package cluster

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
)

// SecretNames is the source of the names of a namespace's Secrets, each with a version that
// changes when it does. It reads the server's table and not their metadata, in which
// `kubectl apply` keeps a Secret's whole content.
func SecretNames(namespace string) Source {
	request := func(c *kube.Connection, options metav1.ListOptions) *rest.Request {
		return c.Client.CoreV1().RESTClient().Get().Namespace(namespace).Resource("secrets").
			VersionedParams(&options, scheme.ParameterCodec).Param("includeObject", string(metav1.IncludeNone)).
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
	}
	return Source{
		Name:    "secret names " + namespace,
		Example: &metav1.PartialObjectMetadata{},
		Slim:    func(name any) (any, error) { return name, nil },
		List: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (runtime.Object, error) {
			body, err := request(c, options).DoRaw(ctx)
			if err != nil {
				return nil, err
			}
			return namesIn(namespace, body)
		},
		Watch: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			body, err := request(c, options).Stream(ctx)
			if err != nil {
				return nil, err
			}
			return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), &tableEvents{namespace, body, json.NewDecoder(body)},
				apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
		},
	}
}

// LinkSecrets is the source of the metadata of the Secrets that a link has made in a namespace of its host: its
// copies and its pods' tokens. Of their annotations it keeps Exclave's own.
func LinkSecrets(namespace, linkID string) Source {
	source := Names(corev1.SchemeGroupVersion.WithResource("secrets"), namespace, contract.LinkLabel+"="+linkID)
	source.Name = "link's " + source.Name
	source.Slim = func(object any) (any, error) {
		secret := object.(*metav1.PartialObjectMetadata)
		secret.ManagedFields = nil
		maps.DeleteFunc(secret.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, contract.KeyPrefix) })
		return secret, nil
	}
	return source
}

// namesIn reads a table, whose first column is the name. Rows have no versions, so each gets the table's.
func namesIn(namespace string, encoded []byte) (*metav1.PartialObjectMetadataList, error) {
	var table metav1.Table
	if err := json.Unmarshal(encoded, &table); err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{ListMeta: table.ListMeta}
	for _, row := range table.Rows {
		if len(row.Cells) > 0 {
			name, _ := row.Cells[0].(string)
			list.Items = append(list.Items, metav1.PartialObjectMetadata{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: table.ResourceVersion},
			})
		}
	}
	return list, nil
}

// tableEvents decodes a watch in which each event is a table of one row.
type tableEvents struct {
	namespace string
	body      io.Closer
	decoder   *json.Decoder
}

func (t *tableEvents) Close() { _ = t.body.Close() }

func (t *tableEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event metav1.WatchEvent
	if err := t.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	kind := watch.EventType(event.Type)
	if kind == watch.Error {
		status := &metav1.Status{}
		return kind, status, json.Unmarshal(event.Object.Raw, status)
	}
	list, err := namesIn(t.namespace, event.Object.Raw)
	if err != nil {
		return "", nil, err
	}
	if len(list.Items) == 0 {
		return watch.Bookmark, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: list.ResourceVersion}}, nil
	}
	return kind, &list.Items[0], nil
}
