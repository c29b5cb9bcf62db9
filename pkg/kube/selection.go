package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

const listPage = 500

var errNoObject = errors.New("an event holds no Kubernetes object")

// Selection is some objects of one resource.
type Selection struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Labels    string
	Fields    string
}

// listOf lists a page at a time, and returns what keep makes of each object that it wants.
func listOf[T any](ctx context.Context, c *Client, s Selection, keep func(*unstructured.Unstructured) (T, bool)) (items []T, version string, err error) {
	options := metav1.ListOptions{LabelSelector: s.Labels, FieldSelector: s.Fields, Limit: listPage}
	for {
		page, err := c.Dynamic.Resource(s.Resource).Namespace(s.Namespace).List(ctx, options)
		if apierrors.IsResourceExpired(err) && options.Continue != "" {
			// etcd was compacted between two pages, and might be again.
			items, options.Continue, options.Limit = nil, "", 0
			continue
		}
		if err != nil {
			return nil, "", err
		}
		for _, object := range page.Items {
			if item, wanted := keep(&object); wanted {
				items = append(items, item)
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return items, page.GetResourceVersion(), nil
		}
	}
}

// watch starts a watch, which ends with ctx. The caller closes it.
func (c *Client) watch(ctx context.Context, s Selection, options metav1.ListOptions) (*eventStream, error) {
	options.Watch, options.LabelSelector, options.FieldSelector = true, s.Labels, s.Fields
	at := root(s.Resource.GroupVersion())
	if s.Namespace != "" {
		at = path.Join(at, "namespaces", s.Namespace)
	}
	body, err := c.streams.Get().AbsPath(at, s.Resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if err != nil {
		return nil, err
	}
	return &eventStream{body: body}, nil
}

// eventStream reads the events of a watch, and holds no buffer while it waits for one.
type eventStream struct {
	body io.ReadCloser
	// decoder is nil unless it has read a part of the next event.
	decoder *json.Decoder
}

// next returns io.EOF at the end of the watch, and an event of the type Error as its StatusError.
func (s *eventStream) next() (watch.EventType, *unstructured.Unstructured, error) {
	if s.decoder == nil {
		s.decoder = json.NewDecoder(s.body)
	}
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := s.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	if isSeparator(s.decoder.Buffered()) {
		s.decoder = nil
	}
	object := &unstructured.Unstructured{}
	switch err := utiljson.Unmarshal(event.Object, &object.Object); {
	case err != nil || object.GetKind() == "":
		return "", nil, errNoObject
	case event.Type == watch.Error:
		return "", nil, apierrors.FromObject(object)
	}
	return event.Type, object, nil
}

func (s *eventStream) close() { _ = s.body.Close() }

// isSeparator is true of at most a few bytes of white space.
func isSeparator(rest io.Reader) bool {
	var next [8]byte
	n, _ := io.ReadFull(rest, next[:])
	return n < len(next) && len(bytes.TrimSpace(next[:n])) == 0
}
