package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/exclave-dev/exclave/pkg/object"
)

// needsOperator is true of an object whose deletion some workload may have to finish.
func needsOperator(d *PruneResult) bool {
	served := d.Is("networking.k8s.io", "Ingress") || d.Is("", "Service")
	return !d.Generated && (isCustom(d.Ref) || served && d.live != nil && d.live.finalizers != "")
}

// lingers is true of an object that has yet to be finalized, now or once it is let go.
func lingers(d *PruneResult) bool {
	switch d.State {
	case Finalizing:
		return needsOperator(d) || d.IsCRD()
	case Kept, Deferred, Undeletable:
		return needsOperator(d) && d.live != nil && d.live.finalizers != ""
	default:
		return false
	}
}

// await makes d wait for another leftover, which then counts as awaited.
func (d *PruneResult) await(other *PruneResult, why string) {
	d.set(Waiting, why)
	if other.State == Kept {
		d.State = Kept
	}
	if other.State == Finalizing {
		other.AwaitedSince = time.Unix(other.live.deletedAt, 0)
	}
}

// awaitOwnObjects keeps a definition until the leftovers of its kind have gone.
func (p *pruner) awaitOwnObjects() {
	for _, d := range p.undecided(func(d *PruneResult) bool { return d.IsCRD() }) {
		if i := slices.IndexFunc(p.results, func(o *PruneResult) bool { return lingers(o) && o.definition() == d.Name }); i >= 0 {
			d.await(p.results[i], "it goes after "+p.results[i].String())
		}
	}
}

// operator is what a workload that has left Git needs in order to go on running.
type operator struct {
	account string
	needs   map[object.Identity]bool
	// finalizes says, by resource, whether its account may change such objects.
	finalizes map[schema.GroupResource]bool
}

// keepOperators keeps each workload that may have to finalize a lingering object, and what it runs on.
// Nothing says whose a finalizer is, so that is any that left one App with the object or may update it.
func (p *pruner) keepOperators(ctx context.Context) {
	lingering := slices.DeleteFunc(slices.Clone(p.results), func(d *PruneResult) bool { return !lingers(d) })
	if len(lingering) == 0 {
		return
	}
	for _, d := range p.results {
		if d.Generated || !d.IsWorkload() || d.live == nil || d.State != undecided && d.State != Deferred && d.State != Undeletable {
			continue
		}
		op, err := p.operatorOf(ctx, d)
		if err != nil {
			p.remember(d, Undeletable, err.Error())
			continue
		}
		i := slices.IndexFunc(lingering, func(o *PruneResult) bool {
			return o.App == d.App && o.LeftAt == d.LeftAt || p.mayFinalize(ctx, d, op, o)
		})
		if i < 0 {
			continue
		}
		d.await(lingering[i], "it may be the operator that has to finalize "+lingering[i].String())
		p.keepNeeds(d, op, lingering[i])
	}
	for _, d := range p.undecided(func(d *PruneResult) bool { return d.Is("", "Namespace") }) {
		if i := slices.IndexFunc(lingering, func(o *PruneResult) bool { return o.Namespace == d.Name }); i >= 0 {
			d.await(lingering[i], "it goes after "+lingering[i].String())
		}
	}
}

func (p *pruner) operatorOf(ctx context.Context, d *PruneResult) (*operator, error) {
	if op := p.pruning.operators[d.live.uid]; op != nil {
		return op, nil
	}
	live, err := p.get(ctx, d)
	if err != nil {
		return nil, err
	}
	var template corev1.PodTemplateSpec
	if live != nil {
		fields, _, _ := unstructured.NestedMap(live.Object, "spec", "template")
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template); err != nil {
			return nil, err
		}
	}
	namespace := d.live.name.Namespace
	op := &operator{cmp.Or(template.Spec.ServiceAccountName, "default"), map[object.Identity]bool{}, map[schema.GroupResource]bool{}}
	for _, need := range append(configUsedBy(template.Spec), object.Ref{Kind: "ServiceAccount", Name: op.account}) {
		need.Namespace = namespace
		op.needs[need.Identity()] = true
	}
	op.needs[object.Ref{Kind: "Namespace", Name: namespace}.Identity()] = true
	// Its bindings are read once, with the roles that they name.
	for _, b := range p.results {
		if !b.Generated && b.live != nil && b.IsRBAC() && (b.Kind == "RoleBinding" || b.Kind == "ClusterRoleBinding") {
			// Another App's want of a right must not hold this one up.
			if err := p.addBinding(ctx, op, namespace, b); err != nil && (b.App == d.App || !b.app.lacksRight(err)) {
				return nil, err
			}
		}
	}
	p.pruning.operators[d.live.uid] = op
	return op, nil
}

func (p *pruner) addBinding(ctx context.Context, op *operator, namespace string, d *PruneResult) error {
	live, err := p.get(ctx, d)
	if live == nil {
		return err
	}
	var binding rbacv1.RoleBinding
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &binding); err != nil {
		return err
	}
	if slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && s.Name == op.account && cmp.Or(s.Namespace, binding.Namespace) == namespace
	}) {
		role := object.Ref{APIVersion: d.APIVersion, Kind: binding.RoleRef.Kind, Name: binding.RoleRef.Name}
		if role.Kind == "Role" {
			role.Namespace = binding.Namespace
		}
		op.needs[d.liveIdentity()], op.needs[role.Identity()] = true, true
	}
	return nil
}

// liveIdentity leaves out a namespace that Git gave to a kind which has none.
func (d *PruneResult) liveIdentity() object.Identity {
	return object.Ref{APIVersion: d.APIVersion, Kind: d.Kind, Namespace: d.live.name.Namespace, Name: d.Name}.Identity()
}

func (p *pruner) keepNeeds(workload *PruneResult, op *operator, lingering *PruneResult) {
	for _, d := range p.undecided(func(d *PruneResult) bool { return !d.Generated }) {
		// A Service beside it may be that of a conversion webhook.
		if op.needs[d.liveIdentity()] || d.Is("", "Service") && d.live.name.Namespace == workload.live.name.Namespace && d.App == workload.App && d.LeftAt == workload.LeftAt {
			d.await(lingering, "it goes with "+workload.String())
		}
	}
}

// mayFinalize errs on the side of yes, since waiting loses nothing. It asks as Exclave, and reads no object.
func (p *pruner) mayFinalize(ctx context.Context, workload *PruneResult, op *operator, object *PruneResult) bool {
	resource := object.kind.watch.resource.GroupResource()
	if object.IsCRD() {
		resource = schema.ParseGroupResource(object.Name)
	}
	if may, known := op.finalizes[resource]; known || p.dryRun {
		return may
	}
	namespace := workload.live.name.Namespace
	for _, verb := range []string{"update", "patch"} {
		review, err := p.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + namespace + ":" + op.account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: object.live.name.Namespace},
		}}, metav1.CreateOptions{})
		if err != nil {
			return true
		}
		op.finalizes[resource] = op.finalizes[resource] || review.Status.Allowed
	}
	return op.finalizes[resource]
}
