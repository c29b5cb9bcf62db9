package apply

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/object"
)

func TestBlockingFields(t *testing.T) {
	live := parse(t, fromYAML(t, `
kind: Thing
metadata:
  managedFields:
    - manager: helm
      fieldsV1:
        f:spec:
          f:ports: {'k:{"port":80,"protocol":"TCP"}': {}, 'k:{"port":81,"protocol":"TCP"}': {}}
          f:containers: {'k:{"name":"theirs"}': {}, 'k:{"name":"c"}': {}}
spec:
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}
  ports: [{name: http, port: 80, protocol: TCP}, {name: other, port: 81, protocol: TCP}]
  containers:
    - {name: theirs, livenessProbe: {httpGet: {port: 1}}}
    - {name: c, resources: {limits: {cpu: 1}}, livenessProbe: {httpGet: {port: 1}, periodSeconds: 5}}
`))
	for _, test := range []struct {
		stated, field string
		why           metav1.CauseType
		want          string
	}{
		{"strategy: {type: Recreate}", "spec.strategy.rollingUpdate", metav1.CauseTypeForbidden, "spec.strategy.rollingUpdate"},
		{"ports: [{name: http, port: 8080}]", "spec.ports[2].name", metav1.CauseTypeFieldValueDuplicate, "spec.ports[port=80,protocol=TCP]"},
		{"ports: [{name: http, port: 80}, {name: http, port: 90}]", "spec.ports[2].name", metav1.CauseTypeFieldValueDuplicate, ""},
		{
			"containers: [{name: c, livenessProbe: {tcpSocket: {port: 1}}}]", "spec.containers[1].livenessProbe.tcpSocket",
			metav1.CauseTypeForbidden, "spec.containers[name=c].livenessProbe.httpGet",
		},
		{"containers: [{name: c}]", "spec.containers[1].livenessProbe", metav1.CauseTypeFieldValueRequired, "spec.containers[name=c].livenessProbe"},
		{"containers: [{name: c}]", "spec.containers[1].image", metav1.CauseTypeFieldValueRequired, ""},
		{"replicas: -1", "spec.replicas", metav1.CauseTypeFieldValueInvalid, ""},
		{"replicas: 1", "spec", metav1.CauseTypeForbidden, ""},
	} {
		stated := parse(t, fromYAML(t, "{kind: Thing, spec: {"+test.stated+"}}"))
		var got []string
		for path := range blockingFields(live, stated, []metav1.StatusCause{{Type: test.why, Field: test.field}}).All() {
			got = append(got, object.FieldPath(path))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s, refused at %s: got %v, want %s", test.stated, test.field, got, test.want)
		}
	}
}
