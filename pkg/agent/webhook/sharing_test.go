package webhook_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/must"
)

// sharingPolicies are named against their order of precedence.
const sharingPolicies = `
policies: {
	"a-rest": spec: {home: "home", namespaces: ["ml", "ml-*"], placement: "HostsOnly", hosts: names: ["east"]}
	gangs: spec: {
		home: "home", namespaces: ["ml"], placement: "HostsOnly", podSelector: matchExpressions: [{key: "job", operator: "Exists"}]
		hostSchedulerName: "volcano", reflect: [{apiVersion: "scheduling.volcano.sh/v1beta1", kind: "PodGroup", resource: "podgroups"}]
	}
	"z-private": spec: {home: "home", namespaces: ["ml"], placement: "HostsOnly", hosts: names: ["west"], podSelector: matchLabels: {data: "private", team: "a"}}
}
`

// sharedNamespace shows that both forms of admission steer a pod by one policy alone.
func sharedNamespace(t *testing.T, l *lab.Lab) {
	const inGroup = "labels: {job: one}, annotations: {scheduling.k8s.io/group-name: one}"
	policyLabel := regexp.MustCompile(regexp.QuoteMeta(contract.PolicyLabelPrefix) + `([a-z-]+)`)
	for _, c := range l.Clusters {
		must.Succeed(t, c.CreateNamespace(t.Context(), "ml"))
		must.Succeed(t, c.CreateNamespace(t.Context(), "ml-other"))
	}
	for _, tc := range []struct{ namespace, metadata, asks, policy, scheduler string }{
		{"ml", "", "", "a-rest", corev1.DefaultSchedulerName},
		{"ml", "labels: {data: private}", "", "a-rest", corev1.DefaultSchedulerName},
		{"ml", "labels: {job: one, data: private, team: a}", "", "z-private", corev1.DefaultSchedulerName},
		{"ml", inGroup, "volcano", "gangs", corev1.DefaultSchedulerName},
		{"ml", "labels: {job: one, scheduling.x-k8s.io/pod-group: one}", "volcano", "gangs", corev1.DefaultSchedulerName},
		{"ml", inGroup, "mine", "gangs", "mine"},
		{"ml", "labels: {job: one}", "volcano", "gangs", "volcano"},
		{"ml-other", inGroup, "volcano", "a-rest", "volcano"},
	} {
		pod := template(t, tc.namespace, tc.metadata, "")
		pod.Spec.SchedulerName = tc.asks
		for _, c := range l.Clusters {
			lab.Eventually(t, fmt.Sprintf("%s steers %+v", c.Name, tc), func() error {
				got, err := admit(t.Context(), c, pod, false)
				if err != nil {
					return err
				}
				affinity, _ := json.Marshal(got.Spec.Affinity)
				var policies []string
				for _, match := range policyLabel.FindAllStringSubmatch(string(affinity), -1) {
					policies = append(policies, match[1])
				}
				if !slices.Equal(slices.Compact(policies), []string{tc.policy}) || got.Spec.SchedulerName != tc.scheduler {
					return fmt.Errorf("it has the policies %q and the scheduler %q", policies, got.Spec.SchedulerName)
				}
				return nil
			})
		}
		admitInBoth(t, l, pod, false)
	}
}
