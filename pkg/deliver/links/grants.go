package links

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/object"
)

// grantsOf returns a link's ID and its record, and false for any other object.
func grantsOf(o object.Object) (string, contract.Grants, bool) {
	var grants contract.Grants
	id, named := strings.CutPrefix(o.Name, contract.GrantsName(""))
	if !named || !o.Generated || o.Kind != "ConfigMap" || o.Namespace != contract.Namespace {
		return "", grants, false
	}
	var stored struct {
		Data map[string]string `json:"data"`
	}
	ok := json.Unmarshal(o.JSON, &stored) == nil && json.Unmarshal([]byte(stored.Data[contract.GrantsKey]), &grants) == nil
	return id, grants, ok
}

func withGrants(o object.Object, grants contract.Grants) object.Object {
	return setField(o, contract.ConfigText(&grants), "data", contract.GrantsKey)
}

// Refusals lists the namespaces that a host's objects keep from its links.
func Refusals(objects []object.Object) []object.Finding {
	var findings []object.Finding
	for _, o := range objects {
		id, grants, _ := grantsOf(o)
		for _, namespace := range slices.Sorted(maps.Keys(grants.Refused)) {
			findings = append(findings, object.Finding{Object: "Namespace " + namespace, Detail: "refused to link " + id + ": " + grants.Refused[namespace]})
		}
	}
	return findings
}

// recordLeaving writes into each link's record the namespaces in which it still has
// rights, though Git no longer maps them. Its agent has no other way to find its pods there.
func recordLeaving(objects []object.Object) {
	leaving := map[string][]string{}
	for _, o := range objects {
		if o.Kind != "RoleBinding" || !strings.HasPrefix(o.Name, contract.LinkName("")) {
			continue
		}
		if m := marksOf(o); m.leaving == oneNamespace || m.leaving == oneMapping {
			leaving[m.link] = append(leaving[m.link], o.Namespace)
		}
	}
	for i, o := range objects {
		id, grants, ok := grantsOf(o)
		if slices.Sort(leaving[id]); ok && !slices.Equal(grants.Leaving, leaving[id]) {
			grants.Leaving = leaving[id]
			objects[i] = withGrants(o, grants)
		}
	}
}
