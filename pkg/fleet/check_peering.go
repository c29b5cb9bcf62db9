package fleet

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
)

func (c *checker) checkPeering(p *Peering) {
	s := c.source(kindPeering, p.Name)
	c.checkNodes(s, &p.Nodes)
	c.checkElastic(s, &p.Nodes)
	c.checkAgent(s, p)
	home := c.reference(s, "home", p.Home, s.at("home"))
	sure := c.checkSelector(s, &p.Hosts, "hosts") && c.picksAll(&p.Hosts)
	if i := slices.Index(p.Hosts.Names, p.Home); i >= 0 {
		c.fail(s, s.at("hosts", "names", strconv.Itoa(i)), "hosts.names includes the home %q, which cannot be its own host; remove it", p.Home)
		sure = false
	}
	if home == nil {
		c.unread(kindPeering)
		return
	}
	c.unsureHomes[p.Home] = c.unsureHomes[p.Home] || !sure
	if c.peered[p.Home] == nil {
		c.peered[p.Home] = map[string]*Peering{}
	}
	if !s.sure("hosts") {
		return
	}
	hosts := slices.DeleteFunc(c.pick(&p.Hosts), func(host *Cluster) bool { return host == home })
	if len(hosts) == 0 && sure {
		c.warn(s, s.at("hosts"), "hosts matches no cluster besides the home, so nothing is lent; %s", c.whyNothing(&p.Hosts))
	}
	c.peer(s, p, hosts)
}

// peer joins a home to its hosts.
func (c *checker) peer(s *source, p *Peering, hosts []*Cluster) {
	var podless []string
	taken := map[string][]string{}
	for _, host := range hosts {
		if other := c.peered[p.Home][host.Name]; other != nil {
			taken[other.Name] = append(taken[other.Name], host.Name)
			continue
		}
		c.peered[p.Home][host.Name] = p
		if !host.RunsPods && host.State != Retired {
			podless = append(podless, host.Name)
		}
	}
	for _, other := range slices.Sorted(maps.Keys(taken)) {
		c.fail(s, s.at("hosts"), "the home %q is joined to %s by Peering %q (%s) already, and a home and a host share at most one; narrow the hosts of either",
			p.Home, some(taken[other]), other, c.fleet.Peering(other).HostsPosition)
	}
	if podless != nil {
		c.fail(s, s.at("hosts"), "hosts includes %s, where runsPods is false; a host must run pods, so leave it out", some(podless))
	}
}

func (c *checker) checkNodes(s *source, nodes *Nodes) {
	switch {
	case !s.sure("nodes"):
	case nodes.Mode == NodesPool && len(nodes.Pools) == 0:
		c.fail(s, s.at("nodes", "mode"), "nodes.mode is Pool, and there are no pools; add nodes.pools, each with a name and a selector")
	case nodes.Mode != NodesPool && len(nodes.Pools) > 0:
		c.fail(s, s.at("nodes", "pools"), "nodes.pools has no effect when nodes.mode is %s; set the mode to Pool, or remove them", nodes.Mode)
	}
	if nodes.KeepNames && nodes.Mode != NodesPerNode && s.sure("nodes") {
		c.fail(s, s.at("nodes", "keepNames"), "nodes.keepNames has no effect when nodes.mode is %s; set the mode to PerNode, or remove it", nodes.Mode)
	}
	if nodes.Selector != nil {
		c.checkExpressions(s, nodes.Selector.MatchExpressions, "nodes", "selector")
	}
	pools := map[string]bool{}
	for i, pool := range nodes.Pools {
		if pools[pool.Name] {
			c.fail(s, s.at("nodes", "pools", strconv.Itoa(i), "name"), "two pools are named %q; rename one", pool.Name)
		}
		pools[pool.Name] = true
		c.checkExpressions(s, pool.Selector.MatchExpressions, "nodes", "pools", strconv.Itoa(i), "selector")
	}
	for _, key := range slices.Sorted(maps.Keys(nodes.Labels)) {
		if key == "type" || strings.HasPrefix(key, contract.KeyPrefix) {
			c.fail(s, s.at("nodes", "labels", key), "nodes.labels %q is Exclave's own on virtual nodes; use another key", key)
		}
	}
	taints := map[label]bool{}
	for i, taint := range nodes.Taints {
		at, id := s.at("nodes", "taints", strconv.Itoa(i), "key"), label{taint.Key, string(taint.Effect)}
		if strings.HasPrefix(taint.Key, contract.KeyPrefix) {
			c.fail(s, at, "the taint %q is Exclave's own on virtual nodes; use another key", taint.Key)
		} else if taints[id] {
			c.fail(s, at, "two taints have the key %q and the effect %s, which a node does not allow; remove one", taint.Key, taint.Effect)
		}
		taints[id] = true
	}
}

func (c *checker) checkAgent(s *source, p *Peering) {
	agent := p.Agent
	if certificate := agent.Certificate; certificate != nil && (certificate.SignerName == "") == (certificate.SecretName == "") && s.sure("agent.certificate") {
		c.fail(s, s.at("agent", "certificate"), "agent.certificate needs exactly one of signerName and secretName; leave it out for one from the home's usual signer")
	}
	if !s.sure("agent.runIn", "agent.cluster") {
		return
	}
	switch home := c.fleet.Cluster(p.Home); {
	case agent.RunIn == RunInCluster && agent.Cluster == "":
		c.fail(s, s.at("agent", "runIn"), "agent.runIn is Cluster, and agent.cluster is missing; name the Cluster that runs the agent")
	case agent.RunIn != RunInCluster && agent.Cluster != "":
		c.fail(s, s.at("agent", "cluster"), "agent.cluster has no effect when agent.runIn is %s; set runIn to Cluster, or remove it", agent.RunIn)
	case agent.RunIn == RunInHome && home != nil && !home.RunsPods:
		c.fail(s, s.at("agent", "runIn"), "the agent would run in the home %q, where runsPods is false; set agent.runIn to Host, Cluster or External", p.Home)
	case agent.RunIn == RunInCluster:
		at := s.at("agent", "cluster")
		if cluster := c.reference(s, "agent.cluster", agent.Cluster, at); cluster != nil && !cluster.RunsPods {
			c.fail(s, at, "the agent would run in %q, where runsPods is false; name a Cluster that runs pods", cluster.Name)
		}
	}
}

// resolveLinks gives the fleet a link for each home and host that are not Retired.
func (c *checker) resolveLinks() {
	for _, home := range slices.Sorted(maps.Keys(c.peered)) {
		for _, host := range slices.Sorted(maps.Keys(c.peered[home])) {
			if c.fleet.Cluster(home).State == Retired || c.fleet.Cluster(host).State == Retired {
				continue
			}
			p := c.peered[home][host]
			link := Link{Home: home, Host: host, Peering: p.Name}
			switch p.Agent.RunIn {
			case RunInHome:
				link.AgentCluster = home
			case RunInHost:
				link.AgentCluster = host
			case RunInCluster:
				link.AgentCluster = p.Agent.Cluster
			case RunInExternal:
			}
			c.fleet.Links = append(c.fleet.Links, link)
		}
	}
	each(c.fleet.Links, func(link *Link) { c.homeLinks[link.Home] = append(c.homeLinks[link.Home], link) })
}
