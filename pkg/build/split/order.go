package split

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// checkOrder finds whether the units' order is that of a whole build, where sortOptions asks for that.
func (p *plan) checkOrder() error {
	if p.top.SortOptions != nil && p.top.SortOptions.Order != types.LegacySortOrder && slices.ContainsFunc(p.units, mayBeOutOfOrder) {
		return Reason("its objects keep their order, and some are in a List or share a name")
	}
	return nil
}

func mayBeOutOfOrder(u *unit) bool { return len(u.members) > 1 || u.members[0].mayBeItem }

// sort puts objects in the order that sortOptions asks for. Kustomize itself orders the kinds.
func (p *plan) sort(objects []Object) error {
	if p.top.SortOptions == nil || p.top.SortOptions.Order != types.LegacySortOrder {
		return nil
	}
	ranks := map[[2]string]int{}
	var samples []byte
	for _, o := range objects {
		kind := [2]string{o.APIVersion, o.Kind}
		if _, seen := ranks[kind]; !seen {
			ranks[kind], samples = 0, fmt.Appendf(samples, "---\n{apiVersion: %q, kind: %q, metadata: {name: a}}\n", o.APIVersion, o.Kind)
		}
	}
	kustomization, err := json.Marshal(types.Kustomization{Resources: []string{"kinds.yaml"}, SortOptions: p.top.SortOptions})
	fs := filesys.MakeFsInMemory()
	if err := errors.Join(err, fs.WriteFile("/kustomization.yaml", kustomization), fs.WriteFile("/kinds.yaml", samples)); err != nil {
		return err
	}
	sorted, err := Run(fs, "/")
	if err != nil {
		return err
	}
	for i, sample := range sorted {
		ranks[[2]string{sample.GetApiVersion(), sample.GetKind()}] = i
	}
	slices.SortFunc(objects, func(a, b Object) int {
		if byKind := ranks[[2]string{a.APIVersion, a.Kind}] - ranks[[2]string{b.APIVersion, b.Kind}]; byKind != 0 {
			return byKind
		}
		return cmp.Compare(cmp.Or(a.Namespace, "~X")+"|"+a.Name, cmp.Or(b.Namespace, "~X")+"|"+b.Name)
	})
	return nil
}
