package source

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

var shortCommit = regexp.MustCompile(`^[0-9a-fA-F]{7,39}$`)

// findRef looks a ref up in a server's listing. tip is the advertised object to
// ask for, and is zero for a commit at which no branch or tag points.
func findRef(refs *packp.AdvRefs, ref string) (revision Revision, tip plumbing.Hash, err error) {
	if plumbing.IsHash(ref) {
		commit := plumbing.NewHash(ref)
		if slices.Contains(branchAndTagTips(refs), commit) {
			tip = commit
		}
		return Revision{Commit: commit.String()}, tip, nil
	}
	if ref == "" || ref == "HEAD" {
		if refs.Head == nil {
			return Revision{}, tip, fmt.Errorf("the repository has no default branch; name one with --ref (%s)", listBranches(refs))
		}
		return Revision{Ref: defaultBranch(refs), Commit: refs.Head.String()}, *refs.Head, nil
	}

	_, isBranch := refs.References["refs/heads/"+ref]
	if _, isTag := refs.References["refs/tags/"+ref]; isBranch && isTag {
		return Revision{}, tip, fmt.Errorf("%q is both a branch and a tag; write refs/heads/%[1]s or refs/tags/%[1]s", ref)
	}
	for _, name := range []string{"refs/heads/" + ref, "refs/tags/" + ref, ref} {
		if tip, found := refs.References[name]; found {
			commit, annotated := refs.Peeled[name]
			if !annotated {
				commit = tip
			}
			return Revision{Ref: shortName(name), Commit: commit.String()}, tip, nil
		}
	}
	if shortCommit.MatchString(ref) {
		return Revision{}, tip, errors.New("a server finds a commit only by all 40 digits of its id; give them to --ref")
	}
	return Revision{}, tip, fmt.Errorf("there is no branch or tag %q (%s)", ref, listBranches(refs))
}

func shortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}

func defaultBranch(refs *packp.AdvRefs) string {
	for _, symref := range refs.Capabilities.Get(capability.SymRef) {
		if target, ok := strings.CutPrefix(symref, "HEAD:"); ok {
			return shortName(target)
		}
	}
	return "HEAD"
}

func branchAndTagTips(refs *packp.AdvRefs) []plumbing.Hash {
	tips := map[plumbing.Hash]bool{}
	for name, tip := range refs.References {
		if name != shortName(name) {
			tips[tip] = true
		}
	}
	return slices.Collect(maps.Keys(tips))
}

func listBranches(refs *packp.AdvRefs) string {
	const most = 10
	var branches []string
	for name := range refs.References {
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			branches = append(branches, branch)
		}
	}
	slices.Sort(branches)
	if len(branches) > most {
		branches = append(branches[:most], "...")
	}
	return "its branches: " + strings.Join(branches, ", ")
}
