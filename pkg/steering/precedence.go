package steering

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
)

// notTaken keeps a rule's admission policy from the pods of the earlier rules that it yields to.
// An API server applies every policy that matches, where the webhook stops at the first rule.
func notTaken(rule *contract.SteeringRule, earlier []contract.SteeringRule) []admissionv1.MatchCondition {
	var all []string
	for i := range earlier {
		if other := &earlier[i]; slices.Contains(rule.YieldsTo, other.Policy) {
			all = append(all, fmt.Sprintf("!(%s && %s)", celCovers(other), celSelects(other.PodSelector)))
		}
	}
	if all == nil {
		return nil
	}
	return []admissionv1.MatchCondition{{Name: "not-another-policys", Expression: strings.Join(all, " && ")}}
}
