package confine

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/render/rbac"
)

// linkVariables are what every policy for links starts with.
func linkVariables(more ...admissionv1.Variable) []admissionv1.Variable {
	return slices.Insert(more, 0, admissionv1.Variable{Name: "link", Expression: linkID()})
}

// linkID is CEL for the ID of the link that makes the request.
func linkID() string {
	return fmt.Sprintf("request.userInfo.username.substring(%d)", len(accountPrefix+contract.LinkName("")))
}

// isLink is CEL for whether a link's account makes the request.
func isLink() string {
	return fmt.Sprintf("request.userInfo.username.startsWith('%s')", accountPrefix+contract.LinkName(""))
}

// isAccount is CEL for whether one account in Exclave's namespace makes it.
func isAccount(name string) string {
	return fmt.Sprintf("request.userInfo.username == '%s'", accountPrefix+name)
}

// label is CEL for an object's label, which is empty when it has none.
func label(object, key string) string {
	return fmt.Sprintf("%s.?metadata.?labels[?'%s'].orValue('')", object, key)
}

// mayOnNode is CEL for whether the link has a verb on the node that an expression
// names. A PerNode node is granted by its last part, which is its host.
func mayOnNode(verb, node string) string {
	return fmt.Sprintf("(%[1]s == '' ? authorizer.group('%[2]s').resource('unscheduled').namespace(request.namespace)"+
		" : authorizer.group('%[2]s').resource('nodes').name(%[1]s.contains('.') ? '*' + %[1]s.substring(%[1]s.lastIndexOf('.')) : %[1]s))"+
		".check('%[3]s').allowed()", node, rbac.ServedGroup, verb)
}

// unchanged is CEL for whether an update leaves these fields of the metadata alone.
func unchanged(fields ...string) string {
	same := make([]string, len(fields))
	for i, field := range fields {
		same[i] = fmt.Sprintf("dyn(object).metadata.?%[1]s == dyn(oldObject).metadata.?%[1]s", field)
	}
	return strings.Join(same, " && ")
}
