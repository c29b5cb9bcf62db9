package pods

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/exclave-dev/exclave/pkg/agent/copies"
)

// OpenShift names the SCC that admitted a pod on the pod, and the IDs that pods may use on their Namespace.
const (
	sccAnnotation        = "openshift.io/scc"
	sccSubjectAnnotation = "security.openshift.io/validated-scc-subject-type"
	uidRangeAnnotation   = "openshift.io/sa.scc.uid-range"
	groupsAnnotation     = "openshift.io/sa.scc.supplemental-groups"
	levelAnnotation      = "openshift.io/sa.scc.mcs"
)

// translateIDs makes a pod from an OpenShift home acceptable to an OpenShift host.
func (c *Controller) translateIDs(ctx context.Context, home, host *corev1.Pod) error {
	if home.Annotations[sccAnnotation] == "" {
		return nil
	}
	from, err := c.homeNamespaces.get(ctx, home.Namespace)
	if err != nil || from == nil {
		return err
	}
	to, err := c.hostNamespaces.get(ctx, host.Namespace)
	if to != nil {
		clearAssignedIDs(&host.Spec, from.Annotations, to.Annotations)
	}
	return err
}

// clearAssignedIDs takes out the user, groups and SELinux level that are the home namespace's, so that the
// host's SCC fills in its own. A host that assigns none keeps them: the image's own user may be root.
func clearAssignedIDs(spec *corev1.PodSpec, home, host map[string]string) {
	if host[uidRangeAnnotation] == "" {
		return
	}
	users, groups := home[uidRangeAnnotation], cmp.Or(home[groupsAnnotation], home[uidRangeAnnotation])
	clearFrom := func(user, group **int64, nonRoot **bool, seLinux **corev1.SELinuxOptions) {
		if *user != nil && inRanges(users, **user) {
			*user, *nonRoot = nil, cmp.Or(*nonRoot, new(true))
		}
		if *group != nil && inRanges(groups, **group) {
			*group = nil
		}
		if options := *seLinux; options != nil && options.Level == home[levelAnnotation] {
			options.Level = ""
			if *options == (corev1.SELinuxOptions{}) {
				*seLinux = nil
			}
		}
	}
	if pod := spec.SecurityContext; pod != nil {
		clearFrom(&pod.RunAsUser, &pod.RunAsGroup, &pod.RunAsNonRoot, &pod.SELinuxOptions)
		if pod.FSGroup != nil && inRanges(groups, *pod.FSGroup) {
			pod.FSGroup = nil
		}
		pod.SupplementalGroups = slices.DeleteFunc(pod.SupplementalGroups, func(id int64) bool { return inRanges(groups, id) })
	}
	for _, container := range copies.Containers(spec) {
		if own := container.SecurityContext; own != nil {
			clearFrom(&own.RunAsUser, &own.RunAsGroup, &own.RunAsNonRoot, &own.SELinuxOptions)
		}
	}
}

// inRanges reads a list such as "1000650000/10000,5000-5999": a start and a size, or a start and an end.
func inRanges(ranges string, id int64) bool {
	for block := range strings.SplitSeq(ranges, ",") {
		var start, n int64
		if _, err := fmt.Sscanf(block, "%d/%d", &start, &n); err == nil && start <= id && id-start < n {
			return true
		}
		if _, err := fmt.Sscanf(block, "%d-%d", &start, &n); err == nil && start <= id && id <= n {
			return true
		}
	}
	return false
}
