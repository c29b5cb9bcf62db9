// Package faults holds what the runs under random faults share: a watch of etcd, dice, and the form of a verdict.
package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Etcd is a client of etcd's JSON gateway. Unlike a watch through an API server, its watch misses nothing at a restart.
type Etcd struct {
	URL    string
	Client *http.Client
}

// Write is a key as one revision left it. A deletion has no value.
type Write struct {
	Key, Value []byte
	Revision   int64 `json:"mod_revision,string"`
}

// Object is nil for a deletion, and for an API server's own bookkeeping.
func (w Write) Object() (object client.Object, kind string) {
	decoded, gvk, err := scheme.Codecs.UniversalDeserializer().Decode(w.Value, nil, nil)
	object, ok := decoded.(client.Object)
	if err != nil || !ok {
		return nil, ""
	}
	object.SetResourceVersion(strconv.FormatInt(w.Revision, 10))
	return object, gvk.Kind
}

// everyKey is the range from a zero byte on, in base 64.
const everyKey = `"key": "AA==", "range_end": "AA=="`

// Watch passes on every write from a revision on, until ctx ends or the watch breaks.
func (e Etcd) Watch(ctx context.Context, from int64, each func(Write)) error {
	stream, err := e.call(ctx, "watch", fmt.Sprintf(`{"create_request": {%s, "start_revision": %d}}`, everyKey, from))
	if err != nil {
		return err
	}
	defer stream.Close()
	for answers := json.NewDecoder(stream); ; {
		var answer struct {
			Result struct {
				Events   []struct{ KV Write }
				Canceled bool
			}
		}
		if err := answers.Decode(&answer); err != nil {
			return err
		}
		if answer.Result.Canceled {
			return errors.New("etcd cancelled the watch")
		}
		for _, event := range answer.Result.Events {
			each(event.KV)
		}
	}
}

// List returns every key, and the revision at which they were read.
func (e Etcd) List(ctx context.Context) ([]Write, int64, error) {
	body, err := e.call(ctx, "kv/range", "{"+everyKey+"}")
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	var answer struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		}
		KVs []Write
	}
	err = json.NewDecoder(body).Decode(&answer)
	return answer.KVs, answer.Header.Revision, err
}

// Compact has etcd forget what came before a revision.
func (e Etcd) Compact(ctx context.Context, revision int64) error {
	body, err := e.call(ctx, "kv/compaction", fmt.Sprintf(`{"revision": %d}`, revision))
	if err != nil {
		return err
	}
	return body.Close()
}

func (e Etcd) call(ctx context.Context, method, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL+"/v3/"+method, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := e.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, text)
	}
	return response.Body, nil
}
