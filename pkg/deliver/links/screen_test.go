package links

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/test/must"
)

func liveNamespace(t *testing.T, metadata string) *corev1.Namespace {
	if metadata == "" {
		return nil
	}
	return must.Parse[corev1.Namespace](t, "{metadata: {name: shop, creationTimestamp: '2025-01-01T00:00:00Z', "+metadata+"}}")
}

func TestWhoseNamespaceItIs(t *testing.T) {
	const (
		ours     = "labels: {exclave.dev/link: ours}"
		created  = ", managedFields: [{manager: terraform, fieldsV1: {'f:metadata': {'f:labels': {'f:kubernetes.io/metadata.name': {}}}}}]"
		hostsOwn = "the host's own"
	)
	for name, c := range map[string]struct {
		mapping    mapping
		live, want string
	}{
		"none":                          {},
		"the host's":                    {live: "labels: {}", want: hostsOwn},
		"the host's, shared":            {mapping: mapping{hostOwned: true}, live: "labels: {}"},
		"the host's, no longer shared":  {mapping: mapping{granted: true}, live: "labels: {exclave.dev/link: ours, exclave.dev/host-owned: 'true'}", want: hostsOwn},
		"made anew by the host":         {mapping: mapping{granted: true}, live: "labels: {}", want: hostsOwn},
		"another link's, though listed": {mapping: mapping{hostOwned: true}, live: "labels: {exclave.dev/link: theirs}", want: "link theirs"},
		"made for the link":             {live: ours},
		"annotated by a controller":     {live: ours + ", managedFields: [{manager: cluster-policy-controller, time: '2025-01-01T00:00:00Z'}]"},
		"later labelled by hand":        {live: ours + ", managedFields: [{manager: kubectl, time: '2025-02-01T00:00:00Z'}]"},
		"created, then taken over":      {live: ours + created, want: hostsOwn},
		"applied, then taken over":      {live: ours + ", managedFields: [{manager: kustomize-controller, time: '2025-01-01T00:00:00Z'}]", want: hostsOwn},
		"restored from a backup":        {mapping: mapping{granted: true}, live: ours + created},
	} {
		c.mapping.link = "ours"
		if got := (Screen{Host: "east"}).judge(c.mapping, liveNamespace(t, c.live)); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: the refusal is %q, want %q", name, got, c.want)
		}
	}
}

func TestALevelIsNeverLowered(t *testing.T) {
	const applied = ", managedFields: [{manager: exclave, fieldsV1: {'f:metadata': {'f:labels': {'f:pod-security.kubernetes.io/enforce': {}}}}}]"
	at := func(level string) string { return "labels: {pod-security.kubernetes.io/enforce: " + level + "}" }
	for _, c := range []struct{ minimum, live, want string }{
		{"baseline", "", "baseline"},
		{"baseline", "labels: {}", "baseline"},
		{"privileged", "labels: {}", ""},
		{"baseline", at("privileged"), "baseline"},
		{"baseline", at("restricted"), ""},
		{"baseline", at("restricted") + applied, "restricted"},
	} {
		if got := levelToWrite(c.minimum, liveNamespace(t, c.live)); got != c.want {
			t.Errorf("%+v: it writes %q", c, got)
		}
	}
}
