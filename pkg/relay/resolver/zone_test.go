package resolver

import (
	"cmp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// copies takes each Service's external name, or "", by its namespace and name in the host.
func copies(all map[string]string) func(contract.Service) *corev1.Service {
	return func(name contract.Service) *corev1.Service {
		switch target, found := all[name.Namespace+"/"+name.Name]; {
		case !found:
			return nil
		case target != "":
			return &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: target}}
		}
		return &corev1.Service{}
	}
}

func TestLookup(t *testing.T) {
	l := &contract.Link{
		ID: "hq-to-east", Home: contract.Home{Cluster: contract.Cluster{Name: "hq", ClusterDomain: "hq.example"}},
		Offloads: []contract.Offload{
			{Namespace: "shop", HostNamespace: "shop", APIAccess: contract.APIAccessHome, Services: []contract.Service{{Namespace: "data", Name: "db"}, {Namespace: "data", Name: "absent"}},
				HostServices: []contract.Service{{Namespace: "data", Name: "*"}, {Namespace: "monitoring", Name: "otel"}, {Namespace: "default", Name: "*"}}},
			{Namespace: "office", HostNamespace: "hq-office", APIAccess: contract.APIAccessHost},
			{Namespace: "sealed", HostNamespace: "sealed", APIAccess: contract.APIAccessNone, HostServices: []contract.Service{{Namespace: "default", Name: "*"}}},
		},
	}
	directory := l.Directory()
	db := directory[0].Borrowed[0].Copy
	z := zone{link: l.ID, directory: directory, hostDomain: "cluster.local", copyOf: copies(map[string]string{
		"shop/web": "", "shop/" + db: "", "hq-office/desk": "", "hq-office/alias": db + ".shop.svc.cluster.local", "hq-office/out": "example.com",
	})}
	const none = "no such name"
	for _, c := range []struct{ what, asker, name, want string }{
		{"its own Service", "shop", "Web.shop.svc.hq.example.", "web.shop.svc.cluster.local."},
		{"a pod of that Service", "shop", "web-0.web.shop.svc.hq.example.", "web-0.web.shop.svc.cluster.local."},
		{"another offloaded namespace's", "shop", "desk.office.svc.hq.example.", "desk.hq-office.svc.cluster.local."},
		{"a name that the host has taken", "shop", "taken.shop.svc.hq.example.", none},
		{"a namespace that is not offloaded", "shop", "hub.other.svc.hq.example.", "unlisted other/hub"},
		{"a mapped namespace by the host's name", "shop", "desk.hq-office.svc.hq.example.", "unlisted hq-office/desk"},
		{"an entry", "shop", "db.data.svc.hq.example.", db + ".shop.svc.cluster.local."},
		{"another policy's entry", "office", "db.data.svc.hq.example.", "unlisted data/db"},
		{"that entry's copy", "office", db + ".shop.svc.hq.example.", none},
		{"an entry never falls to the host's", "shop", "absent.data.svc.hq.example.", none},
		{"the host's, by name", "shop", "otel.monitoring.svc.hq.example.", "otel.monitoring.svc.cluster.local."},
		{"the host's, by star", "shop", "cache.data.svc.hq.example.", "cache.data.svc.cluster.local."},
		{"the host's, in its own domain", "shop", "otel.monitoring.svc.cluster.local.", "otel.monitoring.svc.cluster.local."},
		{"no other in the host's domain", "shop", "hub.other.svc.cluster.local.", none},
		{"another policy's hostServices", "office", "otel.monitoring.svc.hq.example.", "unlisted monitoring/otel"},
		{"the API under Home", "shop", "kubernetes.default.svc.hq.example.", "relay-hq-to-east.exclave-system.svc.cluster.local."},
		{"the host's API under Home", "shop", "kubernetes.default.svc.cluster.local.", none},
		{"the API under Host", "office", "kubernetes.default.svc.hq.example.", "kubernetes.default.svc.cluster.local."},
		{"the API under None", "sealed", "kubernetes.default.svc.hq.example.", none},
		{"an alias", "shop", "alias.office.svc.hq.example.", "alias db.data.svc.hq.example."},
		{"an alias of an outside name", "shop", "out.office.svc.hq.example.", "alias example.com."},
		{"a pod's address", "office", "10-0-0-1.office.pod.hq.example.", "10-0-0-1.hq-office.pod.cluster.local."},
		{"an outside name", "shop", "example.com.", "example.com."},
		{"a whole name with the search path", "shop", "hub.other.svc.hq.example.svc.hq.example.", none},
		{"a short one with it", "shop", "hub.other.svc.svc.hq.example.", none},
		{"the domain itself", "shop", "hq.example.", none},
	} {
		m := z.lookup(directory.Of(c.asker), c.name)
		got := cmp.Or(m.forward, none)
		if m.alias != "" {
			got = "alias " + m.alias
		} else if m.unlisted.Name != "" {
			got = "unlisted " + m.unlisted.Namespace + "/" + m.unlisted.Name
		}
		if got != c.want {
			t.Errorf("%s: in %s, %s is %q, want %q", c.what, c.asker, c.name, got, c.want)
		}
	}
	if names := directory.Mapped("office"); names == nil || names.Namespace != "office" {
		t.Errorf("a pod from before a change of mapping gets %v", names)
	}
}
