package build

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/exclave-dev/exclave/pkg/build/child"
	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/sops"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/object"
)

// What reads an encrypted file is first built with stand-ins for its values. That needs no key, names the
// files, and gives the only messages that are ever shown. It is then built with other values: the real
// ones, or a second set of stand-ins. The fields that differ are where the secrets went, and are hidden.

// purpose is what a build's objects are for.
type purpose int

const (
	// forCluster needs the real values.
	forCluster purpose = iota
	// forReview gives stand-ins, and reports what is wrong with the real values of the files that there are keys to.
	forReview
	// forOthers gives stand-ins to the renders of other clusters, whose reconcilers need none of this one's keys.
	forOthers
)

func (b *Builder) purpose() purpose {
	if b.Review {
		return forReview
	}
	return forCluster
}

// variant is one build of an App, or of a cluster's manifests. Its objects are its own to mark.
type variant[B any] struct {
	built     B
	objects   []object.Object
	problems  fleet.Problems
	encrypted files.Encrypted
	// subject begins the message of each problem. It may be empty.
	subject string
}

// variants is the builds of one App, or of a cluster's manifests.
type variants[B any] struct {
	// chosen is the one to use, and others are what its objects were compared with.
	chosen variant[B]
	others []variant[B]
	// safe is the one with the first stand-ins.
	safe variant[B]
	// standIns is true when chosen has some.
	standIns bool
	// unchecked is true when safe fails for lack of values that have no stand-ins. Its errors are then warnings in chosen.
	unchecked bool
	// refusals are not yet among the problems of chosen. With an error among them, they replace those.
	refusals fleet.Problems
}

// hide marks where objects differ from the same ones in another variant.
func (v *variants[B]) hide(objects, others []object.Object) {
	object.HideDifferences(objects, others)
	for i := range objects {
		objects[i].StandIn = v.standIns && (len(objects[i].Hidden) > 0 || v.safe.encrypted.ValuesLeftOut && !objects[i].Generated)
	}
}

// withSecrets builds as often as the encrypted files, and the variables from Secrets, make necessary.
func withSecrets[B any](ctx context.Context, r *Repository, user keyUser, goal purpose, build func(files.Decryption) (variant[B], error)) (*variants[B], error) {
	first, with, err := buildSafely(build)
	met := first.encrypted
	v := &variants[B]{chosen: first, safe: first, standIns: met.Files != nil, refusals: decryptProblems(met)}
	if err != nil || v.refusals != nil || met.Files == nil && !met.PlainSecrets {
		return v, err
	}
	withoutStandIns(first.problems)
	if goal != forOthers {
		v.refusals = checkEncrypted(user, first.objects, met.Files, goal)
	}
	if met.Files != nil && !v.refusals.HasErrors() && (goal == forCluster || goal == forReview && !r.keys.Empty()) {
		if err := v.decrypt(ctx, r, user, goal, build); err != nil {
			return nil, err
		}
	}
	if v.standIns && met.ValuesLeftOut && !v.refusals.HasErrors() {
		v.warnOfValues(met.Files[0])
	}
	if v.refusals.HasErrors() || v.unchecked || v.chosen.problems.HasErrors() {
		return v, nil
	}
	if v.standIns || met.PlainSecrets || slices.ContainsFunc(met.Files, func(f *sops.File) bool { return f.HasNumbers }) {
		with.StandIns = sops.SecondStandIns
		second, err := build(with)
		if err != nil {
			return nil, err
		}
		v.others = append(v.others, second)
		if goal != forOthers {
			v.refusals = append(v.refusals, checkNames(first.objects, second.objects)...)
		}
	}
	for _, other := range v.others {
		v.hide(v.chosen.objects, other.objects)
	}
	return v, nil
}

// buildSafely builds with the first stand-ins. If a chart's template refuses those, and does without, it leaves its encrypted values out.
func buildSafely[B any](build func(files.Decryption) (variant[B], error)) (variant[B], files.Decryption, error) {
	first, err := build(files.Decryption{})
	if err != nil || first.encrypted.Files == nil || !first.encrypted.TemplateFailed {
		return first, files.Decryption{}, err
	}
	with := files.Decryption{WithoutValues: true}
	without, err := build(with)
	if without.problems.HasErrors() {
		return first, files.Decryption{}, err
	}
	return without, with, err
}

// warnOfValues says that a chart was rendered without its encrypted values, and so does not hold its errors against it.
func (v *variants[B]) warnOfValues(file *sops.File) {
	v.refusals = append(v.refusals, child.WarningAt(startOf(file),
		"no stand-ins can serve for the chart's encrypted values, so what is shown and checked here lacks them; encrypt only the secret ones, each as an entry of a values file")...)
	v.unchecked, v.chosen.problems = v.chosen.problems.HasErrors(), slices.Clone(v.chosen.problems)
	for i := range v.chosen.problems {
		v.chosen.problems[i].Warning = true
	}
}

// withoutStandIns rewrites messages in place.
func withoutStandIns(problems fleet.Problems) fleet.Problems {
	for i, p := range problems {
		problems[i].Message = sops.WithoutStandIns(p.Message)
	}
	return problems
}

// decrypt builds with the real values. For a review it keeps only what that finds wrong.
func (v *variants[B]) decrypt(ctx context.Context, r *Repository, user keyUser, goal purpose, build func(files.Decryption) (variant[B], error)) error {
	decrypted, secrets, tried := v.safe, map[sops.ID]sops.Secret{}, map[sops.ID]bool{}
	// A build that failed on a stand-in may not have come to all its files.
	for {
		known := len(secrets)
		for _, file := range decrypted.encrypted.Files {
			if tried[file.ID] {
				continue
			}
			secret, problems, err := r.secretFor(ctx, file, user, goal == forReview)
			if err != nil {
				return err
			}
			if secret != nil {
				secrets[file.ID] = *secret
			}
			tried[file.ID], v.refusals = true, append(v.refusals, problems...)
		}
		if len(secrets) == known || v.refusals.HasErrors() {
			break
		}
		var err error
		decrypted, err = build(files.Decryption{Secrets: maps.Clone(secrets)})
		if err != nil {
			return err
		}
	}
	v.refusals = append(v.refusals, decryptProblems(decrypted.encrypted)...)
	if v.refusals.HasErrors() || len(secrets) == 0 {
		return nil
	}
	if !v.safe.encrypted.ValuesLeftOut {
		v.refusals = append(v.refusals, checkNames(v.safe.objects, decrypted.objects)...)
	}
	decrypted.encrypted.ValuesLeftOut = v.safe.encrypted.ValuesLeftOut
	decrypted.problems = withheld(decrypted.subject, decrypted.problems, v.safe.problems, decrypted.encrypted)
	if goal == forCluster || decrypted.problems.HasErrors() {
		v.chosen, v.others, v.standIns = decrypted, []variant[B]{v.safe}, false
		for i, at := range object.Counterparts(decrypted.objects, v.safe.objects) {
			if at >= 0 {
				// A decrypted value may take more lines than its ciphertext.
				decrypted.objects[i].Position = v.safe.objects[at].Position
			}
		}
	}
	return nil
}

// withheld returns what may be shown of the problems of a build with real values, any of which may quote one.
// A message that it puts in their place begins with subject.
func withheld(subject string, problems, safe fleet.Problems, met files.Encrypted) fleet.Problems {
	if !problems.HasErrors() {
		return slices.DeleteFunc(slices.Clone(safe), func(p fleet.Problem) bool { return !p.Warning })
	}
	shown := slices.DeleteFunc(slices.Clone(problems), func(p fleet.Problem) bool {
		return !slices.Contains(safe, p) && !slices.ContainsFunc(met.Quoteless, func(message string) bool { return strings.HasSuffix(p.Message, message) })
	})
	if shown.HasErrors() {
		return shown
	}
	if safe.HasErrors() && !met.ValuesLeftOut {
		return safe
	}
	first := problems[slices.IndexFunc(problems, func(p fleet.Problem) bool { return !p.Warning })]
	if TimedOut(problems) {
		return child.ProblemAt(first.Position, "%sits decrypted values %s", subject, couldNotBeRead)
	}
	return child.ProblemAt(first.Position, "%sthis fails with the decrypted values; the reason is withheld, because it may quote one. Check them with `sops decrypt`", subject)
}

func decryptProblems(met files.Encrypted) (problems fleet.Problems) {
	for _, failure := range met.Failures {
		problems = append(problems, child.ProblemAt(child.FileStart(failure.Name), "this file %s", failure.Reason)...)
	}
	return problems
}

// checkEncrypted finds what is wrong without a key.
func checkEncrypted(user keyUser, objects []object.Object, encrypted []*sops.File, goal purpose) (problems fleet.Problems) {
	for _, file := range encrypted {
		problems = append(problems, user.checkStated(file)...)
		if file.Nameless && goal == forReview {
			problems = append(problems, child.WarningAt(startOf(file),
				"the kind or name of this manifest is encrypted too, so only a reconciler can tell which object it is; encrypt it with --encrypted-regex '^(data|stringData)$'")...)
		}
	}
	for _, o := range objects {
		if sops.HasStandIn(strings.Join([]string{o.APIVersion, o.Kind, o.Namespace, o.Name}, " ")) {
			problems = append(problems, child.ProblemAt(o.Position, "%s takes its name or namespace from an encrypted value, and those are shown wherever it is named; move that value to a file that is not encrypted",
				sops.WithoutStandIns(o.Ref().Quoted()))...)
		}
	}
	return problems
}
