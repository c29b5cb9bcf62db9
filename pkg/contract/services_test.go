package contract

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestRename(t *testing.T) {
	l := &Link{Home: Home{Cluster: Cluster{Name: "hq"}}, Offloads: []Offload{
		{Namespace: "default", HostNamespace: "hq-default"},
		{Namespace: "shop", HostNamespace: "hq-shop", Services: []Service{{"data", "db"}, {"default", "web"}, {"shop", "own"}}},
	}}
	directory := Directory{l.Names(&l.Offloads[0]), l.Names(&l.Offloads[1])}
	if len(directory[1].Borrowed) != 1 {
		t.Fatalf("it borrows %v, though the link serves two of those namespaces", directory[1].Borrowed)
	}
	db := directory[1].Borrowed[0].Copy
	for home, host := range map[string]string{
		"web.shop.svc.cluster.local.":             "web.hq-shop.svc.host.example.",
		"web-0.web.shop.svc.cluster.local.":       "web-0.web.hq-shop.svc.host.example.",
		"10-0-0-1.shop.pod.cluster.local.":        "10-0-0-1.hq-shop.pod.host.example.",
		"_sql._tcp.db.data.svc.cluster.local.":    "_sql._tcp." + db + ".hq-shop.svc.host.example.",
		"other.data.svc.cluster.local.":           "other.data.svc.host.example.",
		"web.default.svc.cluster.local.":          "web.hq-default.svc.host.example.",
		"kubernetes.default.svc.cluster.local.":   "kubernetes.default.svc.host.example.",
		"shop.svc.cluster.local.":                 "shop.svc.cluster.local.",
		"web.shop.svc.cluster.local.example.com.": "web.shop.svc.cluster.local.example.com.",
		".": ".",
	} {
		if got := Rename(home, DefaultClusterDomain, "host.example", directory.InHost); got != host {
			t.Errorf("%s in the host is %s, want %s", home, got, host)
		}
		if got := Rename(host, "host.example", DefaultClusterDomain, directory.AtHome); got != home {
			t.Errorf("%s at home is %s, want %s", host, got, home)
		}
	}
}

func TestCopiesHaveValidNames(t *testing.T) {
	long := strings.Repeat("a", 43) + "-" + strings.Repeat("b", 19)
	l := &Link{Offloads: []Offload{{Namespace: "shop", Services: []Service{{"one", long}, {"two", long}}}}}
	borrowed := l.Names(&l.Offloads[0]).Borrowed
	if problems := validation.IsDNS1035Label(borrowed[0].Copy); problems != nil || borrowed[0].Copy == borrowed[1].Copy {
		t.Errorf("the copies are %v: %q", borrowed, problems)
	}
}
