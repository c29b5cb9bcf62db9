package cluster

import (
	"context"
	"unique"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	discoveryv1client "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/slim"
)

// Source says what a cache holds.
type Source struct {
	// Name tells sources apart within a cluster: equal names share an informer.
	Name    string
	Example runtime.Object
	List    func(context.Context, *kube.Connection, metav1.ListOptions) (runtime.Object, error)
	Watch   func(context.Context, *kube.Connection, metav1.ListOptions) (watch.Interface, error)
	// Slim turns an object into what is cached.
	Slim    cache.TransformFunc
	Indexes cache.Indexers
	// EmptyIfForbidden has a cache be Synced and empty for as long as no link may list the source.
	EmptyIfForbidden bool
}

// Selector picks some of a kind's objects. Its zero value picks all.
type Selector struct {
	// Labels is a label selector.
	Labels string
	// Name picks one object, which also suits an account that may read no other.
	Name string
}

func (s Selector) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector = s.Labels
	if s.Name != "" {
		options.FieldSelector = metav1.ObjectNameField + "=" + s.Name
	}
	return options
}

// NewSource is the source of the objects that a client reads and a selector picks, less
// their managed fields. Scope names the client's kind and namespace.
func NewSource[L runtime.Object, R slim.Reader[L]](scope string, example runtime.Object, selector Selector, client func(*kube.Connection) R) Source {
	return Source{
		Name:    scope + " " + selector.Name + " " + selector.Labels,
		Example: example,
		List: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (runtime.Object, error) {
			return client(c).List(ctx, selector.narrow(options))
		},
		Watch: func(ctx context.Context, c *kube.Connection, options metav1.ListOptions) (watch.Interface, error) {
			return client(c).Watch(ctx, selector.narrow(options))
		},
		Slim: ctrlcache.TransformStripManagedFields(),
	}
}

// Nodes is the source of a cluster's nodes, less the bulk that the agent never reads.
func Nodes(selector string) Source {
	source := NewSource("nodes", &corev1.Node{}, Selector{Labels: selector},
		func(c *kube.Connection) corev1client.NodeInterface { return c.Client.CoreV1().Nodes() })
	source.Slim = func(object any) (any, error) {
		if node, ok := object.(*corev1.Node); ok {
			node.ManagedFields, node.Status.Images = nil, nil
		}
		return object, nil
	}
	return source
}

// HostNodes is the source of a host's nodes, of which there may be thousands. It keeps only what says
// which pods a node can take and what it runs, so a node's heartbeat changes nothing.
func HostNodes() Source {
	source := Nodes("")
	source.Name = "host nodes"
	source.Slim = func(object any) (any, error) {
		node := object.(*corev1.Node)
		status, info := &node.Status, &node.Status.NodeInfo
		for i := range status.Conditions {
			c := &status.Conditions[i]
			c.LastHeartbeatTime, c.Reason, c.Message = metav1.Time{}, intern(c.Reason), intern(c.Message)
		}
		labels := make(map[string]string, len(node.Labels))
		for key, value := range node.Labels {
			labels[intern(key)] = intern(value)
		}
		info.MachineID, info.SystemUUID, info.BootID = "", "", ""
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels},
			Spec:       corev1.NodeSpec{Taints: node.Spec.Taints, Unschedulable: node.Spec.Unschedulable},
			Status: corev1.NodeStatus{
				Capacity: status.Capacity, Allocatable: status.Allocatable, Conditions: status.Conditions, Addresses: status.Addresses, NodeInfo: *info,
			},
		}, nil
	}
	return source
}

// intern lets the nodes that are read together share one copy of a string.
func intern(s string) string { return unique.Make(s).Value() }

// Names is the source of the names and versions of a namespace's objects of one
// kind. Their contents are fetched only when they are needed.
func Names(resource schema.GroupVersionResource, namespace, selector string) Source {
	source := NewSource(resource.String()+" "+namespace, &metav1.PartialObjectMetadata{}, Selector{Labels: selector},
		func(c *kube.Connection) metadata.ResourceInterface {
			return c.Client.Metadata.Resource(resource).Namespace(namespace)
		})
	source.Slim = func(object any) (any, error) {
		if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
			partial.ManagedFields, partial.Annotations = nil, nil
		}
		return object, nil
	}
	return source
}

// ConfigMap is the source of one ConfigMap.
func ConfigMap(namespace, name string) Source {
	return NewSource("configmaps "+namespace, &corev1.ConfigMap{}, Selector{Name: name},
		func(c *kube.Connection) corev1client.ConfigMapInterface {
			return c.Client.CoreV1().ConfigMaps(namespace)
		})
}

// Services is the source of a namespace's Services, or with a name, of that one alone.
func Services(namespace, name string) Source {
	return NewSource("services "+namespace, &corev1.Service{}, Selector{Name: name},
		func(c *kube.Connection) corev1client.ServiceInterface { return c.Client.CoreV1().Services(namespace) })
}

// Claims is the source of a namespace's PersistentVolumeClaims.
func Claims(namespace string, selector Selector) Source {
	return NewSource("persistentvolumeclaims "+namespace, &corev1.PersistentVolumeClaim{}, selector,
		func(c *kube.Connection) corev1client.PersistentVolumeClaimInterface {
			return c.Client.CoreV1().PersistentVolumeClaims(namespace)
		})
}

// ByService finds EndpointSlices by their Service's name.
const ByService = "service"

// Slices is the source of a namespace's EndpointSlices that have some labels.
func Slices(namespace, selector string) Source {
	source := NewSource("endpointslices "+namespace, &discoveryv1.EndpointSlice{}, Selector{Labels: selector},
		func(c *kube.Connection) discoveryv1client.EndpointSliceInterface {
			return c.Client.DiscoveryV1().EndpointSlices(namespace)
		})
	source.Indexes = cache.Indexers{ByService: func(object any) ([]string, error) {
		return []string{object.(*discoveryv1.EndpointSlice).Labels[discoveryv1.LabelServiceName]}, nil
	}}
	return source
}
