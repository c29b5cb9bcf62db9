package fleet

import (
	"io/fs"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/exclave-dev/exclave/pkg/fleet/shape"
	"github.com/exclave-dev/exclave/pkg/text"
)

func (c *checker) checkCluster(cluster *Cluster) {
	s := c.source(kindCluster, cluster.Name)
	c.checkPaths(s, "manifests", cluster.Manifests)
	c.checkPatches(s, cluster.Patches, "patches")
	c.checkVariables(s, cluster.Variables, "variables")
	c.checkIgnoreRules(s, cluster.Drift.Ignore)
	for i, class := range cluster.Hosting.PriorityClasses {
		if strings.HasPrefix(class, "system-") {
			c.warn(s, s.at("hosting", "priorityClasses", strconv.Itoa(i)),
				"hosting.priorityClasses lends %s, with which a home's pod can preempt any work here; lend a class of your own, unless you mean that", class)
		}
	}
	for i, endpoint := range cluster.Endpoints {
		if parsed, err := url.Parse(endpoint); err != nil || parsed.Hostname() == "" {
			c.fail(s, s.at("endpoints", strconv.Itoa(i)), "endpoints %s is not a URL; write it as https://HOST:PORT", shape.Quote(endpoint))
		}
	}
	if _, err := netip.ParseAddr(cluster.Address); err != nil && (strings.Contains(cluster.Address, ":") || cluster.Address != "" && strings.Trim(cluster.Address, "0123456789.") == "") {
		c.fail(s, s.at("address"), "address %s is not a host name or an IP address", shape.Quote(cluster.Address))
	}
	for i, written := range cluster.PodCIDRs {
		at := s.at("podCIDRs", strconv.Itoa(i))
		if prefix, err := netip.ParsePrefix(written); err != nil {
			c.fail(s, at, "podCIDRs %s is not an address range (such as 10.244.0.0/16)", shape.Quote(written))
		} else if prefix != prefix.Masked() {
			c.fail(s, at, "podCIDRs %q does not start at the start of its range; did you mean %q?", written, prefix.Masked())
		}
	}
}

func (c *checker) checkPatches(s *source, patches []Patch, path ...string) {
	for i, patch := range patches {
		if (patch.Patch == "") == (patch.Path == "") && s.sure(path[0]) {
			c.fail(s, patch.Position, "a patch needs exactly one of patch (its text) and path (its file)")
		} else if patch.Path != "" {
			c.checkPath(s, "a patch's path", patch.Path, s.at(under(path, strconv.Itoa(i), "path")...))
		}
		c.checkTarget(s, patch.Target, under(path, strconv.Itoa(i), "target")...)
	}
}

func (c *checker) checkIgnoreRules(s *source, rules []IgnoreRule) {
	for i, rule := range rules {
		c.checkTarget(s, rule.Target, "drift", "ignore", strconv.Itoa(i), "target")
	}
}

func (c *checker) checkPaths(s *source, field string, files []Manifest) {
	listed := map[string]bool{}
	for _, file := range files {
		c.checkPath(s, field, file.Path, file.Position)
		if listed[file.Path] {
			c.fail(s, file.Position, "%s lists %s twice; remove one", field, shape.Quote(file.Path))
		}
		listed[file.Path] = true
	}
}

func (c *checker) checkPath(s *source, field, name string, at text.Position) {
	if !fs.ValidPath(name) {
		c.fail(s, at, "%s %s leads out of the repository; write the path from the repository's root, not from this file", field, shape.Quote(name))
	}
}

func (c *checker) checkTarget(s *source, target *Target, path ...string) {
	if target == nil {
		return
	}
	for _, part := range []label{{"group", target.Group}, {"version", target.Version}, {"kind", target.Kind}, {"namespace", target.Namespace}, {"name", target.Name}} {
		if _, err := regexp.Compile(part.value); err != nil {
			c.fail(s, s.at(append(path, part.key)...), "target.%s %s is not a regular expression; write .* for any text", part.key, shape.Quote(part.value))
		}
	}
	for _, part := range []label{{"labelSelector", target.LabelSelector}, {"annotationSelector", target.AnnotationSelector}} {
		if _, err := labels.Parse(part.value); err != nil {
			c.fail(s, s.at(append(path, part.key)...), "target.%s %s is not a selector (such as app=web,tier!=db)", part.key, shape.Quote(part.value))
		}
	}
}
