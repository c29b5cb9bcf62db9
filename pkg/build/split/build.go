package split

import (
	"cmp"
	"errors"

	"sigs.k8s.io/kustomize/api/krusty"
	kresource "sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Object is what the caller has made of a built resource.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	JSON                              []byte
	// Failure says why it has no JSON, if that is a mistake.
	Failure string
}

// Encoder makes an Object. A Memo serves builds with one Encoder.
type Encoder func(*kresource.Resource) Object

// Result is a build, and how it was done.
type Result struct {
	// Objects are in a whole build's order if the kustomization has sortOptions.
	Objects []Object
	// Whole says why it was not split, or is "".
	Whole Reason
	// Runs counts the runs of kustomize, and Largest is the most objects that one was given.
	Runs, Largest int
	// Unread counts the last of Read's reads, which a whole build failed before it came to.
	Unread int
}

// Reason is why a kustomization is built whole. It quotes nothing from the files.
type Reason string

func (r Reason) Error() string { return string(r) }

const (
	errSmall      = Reason("it is small")
	errUnreadable = Reason("a file is not as kustomize expects it")
	errUnforeseen = Reason("an object came out with an id that was not foreseen")
)

func reasonOf(err error) Reason {
	reason, _ := errors.AsType[Reason](err)
	return cmp.Or(reason, errUnreadable)
}

// Build gives what kustomize would. Its error is kustomize's.
func (t *Tree) Build(memo *Memo, encode Encoder) (Result, error) {
	why := t.unread
	if t.size <= 2*t.groupSize && why == nil {
		why = errSmall
	}
	if why == nil {
		b := &build{memo: memo, encode: encode}
		why = withoutPanic(func() error { return b.run(t) })
		if why == nil {
			return b.Result, b.failure
		}
	}
	whole := &playback{t.disk, t.disk.reads, t.disk.ReadFile}
	resources, err := Run(whole, t.dir)
	result := Result{Whole: reasonOf(why), Runs: 1, Largest: len(resources), Unread: len(whole.files)}
	for _, r := range resources {
		result.Objects = append(result.Objects, encode(r))
	}
	return result, err
}

// build is one in groups. An error of its methods means that it must be done whole after all.
type build struct {
	*plan
	memo   *Memo
	encode Encoder
	Result
	// failure is kustomize's.
	failure error
}

func (b *build) run(t *Tree) (err error) {
	b.memo.open()
	if b.plan, err = t.plan(b.memo); err != nil {
		return err
	}
	if err := b.checkOrder(); err != nil {
		return err
	}
	var stale, failed []*unit
	for _, u := range b.units {
		objects, kept := b.memo.objects.get(u.key)
		u.objects = objects
		if !kept {
			stale = append(stale, u)
		}
	}
	for _, g := range b.groups(stale) {
		if err := b.runGroup(g); err != nil {
			return err
		}
		if b.failure != nil {
			failed = append(failed, g.own...)
		}
	}
	if failed != nil {
		if err := b.runGroup(b.closed(failed)); err != nil || b.failure != nil {
			return err
		}
	}
	for _, u := range b.units {
		b.Objects = append(b.Objects, u.objects...)
	}
	return b.sort(b.Objects)
}

// runGroup gives a group's own units their objects, or sets failure.
func (b *build) runGroup(g *group) error {
	files, err := b.files(g)
	if err != nil {
		return err
	}
	b.Runs, b.Largest = b.Runs+1, max(b.Largest, g.size)
	var resources []*kresource.Resource
	resources, b.failure = Run(&playback{b.disk, files, b.disk.failure}, b.dir)
	if b.failure != nil {
		return nil //nolint:nilerr // Kustomize's error is the build's result.
	}
	built, err := g.attribute(resources)
	if err != nil {
		return err
	}
	for _, u := range g.own {
		u.objects = nil
		for _, r := range built[u] {
			u.objects = append(u.objects, b.encode(r))
		}
		b.memo.objects.put(u.key, u.objects)
	}
	return nil
}

// attribute finds each resource's unit by the id that the trace foresaw.
func (g *group) attribute(resources []*kresource.Resource) (map[*unit][]*kresource.Resource, error) {
	foreseen := map[id]*unit{}
	for u := range g.present {
		for _, m := range u.members {
			if m.ids != nil {
				foreseen[m.id()] = u
			}
		}
	}
	built := map[*unit][]*kresource.Resource{}
	for _, r := range resources {
		got := idOf(r.CurId())
		if foreseen[got] == nil {
			got.name = withoutHash(got.name)
		}
		u := foreseen[got]
		if u == nil {
			return nil, errUnforeseen
		}
		built[u] = append(built[u], r)
	}
	return built, nil
}

// Run is one run of kustomize, which leaves the objects in the order in which they were listed.
func Run(fs filesys.FileSystem, dir string) (resources []*kresource.Resource, _ error) {
	options := krusty.MakeDefaultOptions()
	// As in Flux, a kustomization may use any file of the repository.
	options.LoadRestrictions = types.LoadRestrictionsNone
	// Its own sorting is a sixth of a large build.
	options.Reorder = krusty.ReorderOptionNone
	err := withoutPanic(func() error {
		built, err := krusty.MakeKustomizer(options).Run(fs, dir)
		if err == nil {
			resources = built.Resources()
		}
		return err
	})
	return resources, err
}

// withoutPanic is for kustomize's code, which panics on some well-formed patches.
func withoutPanic(do func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it crashed; look for a name with a comma, or a patch or a field that does not fit its object's shape")
		}
	}()
	return do()
}
