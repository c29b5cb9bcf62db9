package pods

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
)

// notSelected refuses a pod that none of its namespace's policies sends to this host.
func notSelected(in Input) error {
	const advice = "or remove its nodeName and its toleration of " + contract.VirtualTaint
	host := in.Link.Host.Name
	if claimant := in.Offload.Claimant(in.Home.Labels); claimant != nil {
		return link.Refuse("NotAllowed", "its labels put it under OffloadPolicy %s, whose hosts do not include %s; change its labels, %s", claimant.Policy, host, advice)
	}
	var terms []string
	for _, o := range in.Offload.Carried() {
		terms = append(terms, fmt.Sprintf("OffloadPolicy %s lets only pods with %s run in %s", o.Policy, metav1.FormatLabelSelector(o.PodSelector), host))
	}
	return link.Refuse("NotAllowed", "%s; label the pod, %s", strings.Join(terms, ", and "), advice)
}
