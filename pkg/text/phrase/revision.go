package phrase

import "regexp"

var longDigest = regexp.MustCompile(`(sha\d+:[0-9a-f]{8})[0-9a-f]+$`)

// Revision abbreviates a revision for people.
func Revision(revision string) string { return longDigest.ReplaceAllString(revision, "$1") }
