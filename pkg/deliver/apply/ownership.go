package apply

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// ownership is an object's managedFields, open to change. An apply removes the
// fields that Exclave alone owns and Git does not state, so changing who owns
// what decides what the next apply removes, and changes no value itself.
type ownership struct {
	rules  fieldRules
	owners []owner
}

type owner struct {
	entry metav1.ManagedFieldsEntry
	set   *fieldpath.Set
}

func (o owner) manager() manager {
	return manager{name: o.entry.Manager, operation: string(o.entry.Operation), subresource: o.entry.Subresource}
}

func ownershipOf(live *unstructured.Unstructured, rules fieldRules) (*ownership, error) {
	o := &ownership{rules: rules}
	for _, entry := range live.GetManagedFields() {
		set := fieldpath.NewSet()
		if entry.FieldsV1 != nil {
			if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return nil, fmt.Errorf("read the fields of the manager %s: %w", entry.Manager, err)
			}
		}
		o.owners = append(o.owners, owner{entry, set})
	}
	if o.exclave() == nil {
		o.owners = append(o.owners, owner{metav1.ManagedFieldsEntry{
			Manager: FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion(), FieldsType: "FieldsV1",
		}, fieldpath.NewSet()})
	}
	return o, nil
}

func (o *ownership) exclave() *owner {
	if i := slices.IndexFunc(o.owners, func(o owner) bool { return o.manager().isExclave() }); i >= 0 {
		return &o.owners[i]
	}
	return nil
}

// inherit keeps what people set before the object came into Git from counting as drift.
func (o *ownership) inherit() {
	for i := range o.owners {
		if o.owners[i].manager().byHand() {
			o.owners[i].entry.Manager = inheritedPrefix + o.owners[i].entry.Manager
		}
	}
}

// noteData leaves the record that unstatedKeys looks for.
func (o *ownership) noteData() {
	if !slices.ContainsFunc(o.owners, func(o owner) bool { return o.entry.Manager == inheritedData }) {
		o.owners = append(o.owners, owner{metav1.ManagedFieldsEntry{
			Manager: inheritedData, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", FieldsType: "FieldsV1",
		}, fieldpath.NewSet(fieldpath.MakePathOrDie("data"), fieldpath.MakePathOrDie("binaryData"))})
	}
}

// unshare makes Exclave the only owner of its fields, so that Git can remove them.
func (o *ownership) unshare() {
	own := o.exclave().set
	for i := range o.owners {
		if o.owners[i].manager().isOther() {
			o.owners[i].set = o.owners[i].set.Difference(own)
		}
	}
}

// reclaim takes what was set by hand, so that the next apply removes it, and
// lets go of the replica count, so that the next apply leaves that.
func (o *ownership) reclaim() {
	exclave := o.exclave()
	for i := range o.owners {
		if !o.owners[i].manager().byHand() {
			continue
		}
		kept := fieldpath.NewSet()
		for path := range o.owners[i].set.All() {
			if o.rules.mayBeSetByHand(path) {
				kept.Insert(path)
			} else {
				exclave.set.Insert(path)
			}
		}
		o.owners[i].set = kept
	}
	exclave.set = exclave.set.Difference(fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "replicas")))
}

// claim takes fields, with all that lies under them, so that the next apply removes them.
func (o *ownership) claim(fields *fieldpath.Set) {
	for i := range o.owners {
		if !o.owners[i].manager().isExclave() {
			o.owners[i].set = o.owners[i].set.RecursiveDifference(fields)
		}
	}
	exclave := o.exclave()
	exclave.set = exclave.set.Union(fields)
}

func (o *ownership) entries() ([]metav1.ManagedFieldsEntry, error) {
	var entries []metav1.ManagedFieldsEntry
	for _, owner := range o.owners {
		if owner.set.Empty() {
			continue
		}
		raw, err := owner.set.ToJSON()
		if err != nil {
			return nil, err
		}
		owner.entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
		entries = append(entries, owner.entry)
	}
	return entries, nil
}

// ownershipPatch replaces an object's managedFields, unless it has changed since resourceVersion.
func ownershipPatch(resourceVersion string, entries []metav1.ManagedFieldsEntry) ([]byte, error) {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.ManagedFields = resourceVersion, entries
	return json.Marshal(patch)
}
