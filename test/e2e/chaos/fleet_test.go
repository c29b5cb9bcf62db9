package chaos

import (
	"fmt"
	"sync"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
	"github.com/exclave-dev/exclave/test/lab"
	. "github.com/exclave-dev/exclave/test/podtest"
)

const (
	// hq and east are each other's home and host. front only makes east a host of two homes.
	hq, east, front = "hq", "east", "front"
	// shop and batch are offloaded. data is not, and each cluster has its own.
	shop, batch, data, system = "shop", "batch", "data", "exclave-system"

	releasedImage = "lab.local/exclave:released"
	// nextImage is this build by another name, for a rolling upgrade after the first.
	nextImage = "lab.local/exclave:next"
)

// link is an offloaded namespace, which has the same name in its host.
type link struct{ home, host, namespace, node string }

var (
	clusters = []string{hq, east}
	// One agent in hq serves both: the first from home, and the second from the host.
	links = []link{{hq, east, shop, "exclave-east"}, {east, hq, batch, "hq-1.hq"}}

	isolation = id{east, "NetworkPolicy", shop, "exclave-isolation"}
)

// commit is all that varies in Git.
type commit struct {
	image string
	// value is in a ConfigMap of each cluster's, and in a Secret that offloaded pods mount.
	value int
	// longerWait changes a policy, and with it the links' config and the webhook's rules.
	longerWait bool
}

func (c commit) files() gitserver.Files {
	const shortLease = `patches: [{target: {kind: Deployment, name: exclave-agent},` +
		` patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--lease-duration=6s"}]'}]`
	policy := "placement: HostsOnly, rescheduleAfter: 5s"
	if c.longerWait {
		policy = "placement: HostsOnly, rescheduleAfter: 6s"
	}
	files := gitserver.Files{"clusters/fleet.yaml": Document("Fleet", "chaos", "image: "+c.image) +
		Document("Cluster", hq, "address: 198.18.0.1, manifests: [hq.yaml], "+shortLease) +
		Document("Cluster", east, "manifests: [east.yaml], hosting: {storageClass: disks}") +
		Document("Cluster", front, "runsPods: false") +
		Document("Peering", "rival", "home: front, hosts: {names: [east]}, agent: {runIn: Cluster, cluster: hq, replicas: 1}") +
		Document("Peering", "out", "home: hq, hosts: {names: [east]}") +
		Document("OffloadPolicy", shop, "home: hq, namespaces: [shop], services: [{namespace: data, name: db}], "+policy) +
		Document("Peering", "back", "home: east, hosts: {names: [hq]}, nodes: {mode: PerNode, selector: {names: [hq-1]}}, agent: {runIn: Host, replicas: 1}") +
		Document("OffloadPolicy", batch, "home: east, namespaces: [batch], "+policy)}
	for _, l := range links {
		files[l.home+".yaml"] = service(l.namespace, "web", "") + fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: settings}, data: {value: "%[2]d"}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: settings}, stringData: {value: "%[2]d"}}
`, l.namespace, c.value)
	}
	files["hq.yaml"] += service(shop, "ledger", "clusterIP: None,") + service(data, "db", "")
	return files
}

func service(namespace, name, more string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {%s selector: {app: %[2]s}, ports: [{name: web, port: 8080}]}}\n", namespace, name, more)
}

// repo is the fleet's repository.
type repo struct {
	*gitserver.Server
	mu   sync.Mutex
	last commit
}

func (r *repo) head() commit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

func (r *repo) commit(t testing.TB, change func(*commit)) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.last)
	return fmt.Sprintf("%.8s %+v", r.Commit(t, r.last.files()), r.last)
}

func nextValue(c *commit) { c.value++ }

func nextRelease(c *commit) {
	if c.image == lab.ExclaveImage {
		c.image = nextImage
	} else {
		c.image = lab.ExclaveImage
	}
}
