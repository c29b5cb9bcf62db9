package child

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/source/lockfile"
)

// The Recorder shows each remote source as a folder among the repository's. Kustomize is
// given a kustomization that names those folders in place of the URLs, so it has nothing to fetch.

// buildAppFrom is buildApp for an App whose path may lie in another source.
func buildAppFrom(from *files.Recorder, input AppInput, memo *memo) *Template {
	if input.From != (lockfile.Source{}) {
		root, err := from.Remote(input.From)
		if err != nil {
			return &Template{Problems: ProblemAt(input.FromPosition, "from: %v", err)}
		}
		input.Path.Path = path.Join(root, input.Path.Path)
	}
	return buildApp(from, input, memo)
}

// isRemote reports whether kustomize would fetch what a kustomization in dir refers to.
func (in *inspector) isRemote(dir, written string) bool {
	if !gitLike.MatchString(written) {
		return urlLike.MatchString(written)
	}
	_, isBase := parseRemoteBase(written)
	info, err := in.from.Stat(path.Join(dir, written))
	return isBase && (err != nil || info.IsDir())
}

// fetched returns the name under which the Recorder has what a URL names.
func (in *inspector) fetched(written string, may referent) (string, error) {
	shown := lockfile.WithoutCredentials(written)
	want, dir, ok := remoteWant(written, may)
	switch {
	case !ok && may == aFile:
		return "", fmt.Errorf("%q is not a file's URL, which starts with https://", shown)
	case !ok:
		return "", fmt.Errorf("%q is not a remote base; write https://HOST/REPOSITORY.git//FOLDER?ref=TAG", shown)
	case dir == ".." || strings.HasPrefix(dir, "../"):
		return "", fmt.Errorf("%q leads outside its repository", shown)
	}
	root, taken, err := in.from.Either(want)
	if taken.Kind == lockfile.KindFile {
		dir = lockfile.FileName(taken.URL)
	}
	return path.Join(root, dir), err
}

// localize rewrites a kustomization whose references have been checked.
func (in *inspector) localize(file string, text []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return nil, err
	}
	dir := path.Dir(file)
	var failure error
	fix := func(may referent, reference *string) {
		if in.isRemote(dir, *reference) {
			name, err := in.fetched(*reference, may)
			*reference, failure = strings.Repeat("../", strings.Count(file, "/"))+"./"+name, errors.Join(failure, err)
		}
	}
	fixEach := func(may referent, lists ...[]string) {
		for _, list := range lists {
			for i := range list {
				fix(may, &list[i])
			}
		}
	}
	fixGenerator := func(sources *types.KvPairSources) {
		fix(aFile, &sources.EnvSource)
		fixEach(aFile, sources.EnvSources)
		for i, written := range sources.FileSources {
			key, name, keyed := strings.Cut(written, "=")
			if !keyed || urlLike.MatchString(written) {
				key, name = path.Base(written), written
			}
			if in.isRemote(dir, name) {
				fix(aFile, &name)
				sources.FileSources[i] = key + "=" + name
			}
		}
	}
	//nolint:staticcheck // Kustomize still reads the deprecated fields.
	bases, strategic, json6902 := k.Bases, k.PatchesStrategicMerge, k.PatchesJson6902
	fixEach(fileOrFolder, k.Resources, bases, k.Generators, k.Transformers, k.Validators)
	fixEach(aFolder, k.Components)
	fixEach(aFile, k.Crds, k.Configurations)
	for i := range strategic {
		fix(aFile, (*string)(&strategic[i]))
	}
	for _, patches := range [][]types.Patch{k.Patches, json6902} {
		for i := range patches {
			fix(aFile, &patches[i].Path)
		}
	}
	for i := range k.Replacements {
		fix(aFile, &k.Replacements[i].Path)
	}
	for i := range k.ConfigMapGenerator {
		fixGenerator(&k.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range k.SecretGenerator {
		fixGenerator(&k.SecretGenerator[i].KvPairSources)
	}
	if schema, set := k.OpenAPI["path"]; set {
		fix(aFile, &schema)
		k.OpenAPI["path"] = schema
	}
	localized, err := json.Marshal(k)
	return localized, errors.Join(failure, err)
}

// configFiles returns the files that the settings of a generator or transformer name.
func configFiles(node *document.Node) []*document.Node {
	names := slices.Concat(generatorFiles(node), []*document.Node{node.Get("path"), node.Get("targetFilePath")})
	if paths := node.Get("paths"); paths != nil {
		names = append(names, paths.Items...)
	}
	if replacements := node.Get("replacements"); replacements != nil {
		for _, item := range replacements.Items {
			names = append(names, item.Get("path"))
		}
	}
	return slices.DeleteFunc(names, func(name *document.Node) bool { return name == nil })
}

// checkRemoteConfig keeps a remote source's generators and transformers to their own folder, as kustomize does.
func checkRemoteConfig(names []*document.Node) (problems fleet.Problems) {
	for _, name := range names {
		if !strings.Contains(name.Text, "\n") && (path.IsAbs(name.Text) || strings.HasPrefix(path.Clean(name.Text), "..")) {
			problems = append(problems, ProblemAt(name.Position, "%q is outside the folder of a remote kustomization", name.Text)...)
		}
	}
	return problems
}
