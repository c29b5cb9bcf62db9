package confine

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/render/output"
)

// Webhook keeps the account that writes a webhook's CA bundle from pointing it at more than it sees now.
func Webhook(out *output.Set, meta metav1.ObjectMeta, account string, external bool) {
	const webhooks, old = "object.?webhooks.orValue([])", "oldObject.?webhooks.orValue([])"
	same := []string{"w.name == o.name"}
	for _, field := range []string{
		"rules", "namespaceSelector", "objectSelector", "matchConditions", "failurePolicy", "timeoutSeconds", "clientConfig.?url", "clientConfig.?service",
	} {
		same = append(same, fmt.Sprintf("w.?%[1]s == o.?%[1]s", field))
	}
	rule := refuseUnless(fmt.Sprintf("size(%[1]s) == size(%[2]s) && %[1]s.all(w, %[2]s.exists(o, %[3]s))", webhooks, old, strings.Join(same, " && ")),
		"an agent may change only the CA bundle of its webhooks")
	if external {
		rule = refuseUnless(webhooks+".all(w, w.?rules.orValue([]).all(r, r.resources == ['pods'] && r.operations == ['CREATE'] || r.resources == ['daemonsets']))",
			"an External agent's webhooks may see only new pods and DaemonSets")
	}
	enforce(out, meta, admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: matching(admissionv1.GroupName, []string{"mutatingwebhookconfigurations"}, admissionv1.Update),
		MatchConditions:  []admissionv1.MatchCondition{{Name: "its-agent-only", Expression: isAccount(account)}},
		Validations:      []admissionv1.Validation{rule},
	}, admissionv1.ValidatingAdmissionPolicyBindingSpec{})
}
