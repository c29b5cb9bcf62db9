// Package split has kustomize build a large kustomization a few objects at a time, because its time grows with the
// square of the objects in one run. An object is not built again while all that it depends on stays the same.
//
// # Why the result is the same
//
// Kustomize does all the building. For each group it is shown the same folders and kustomizations, with the documents
// and list entries left out that cannot bear on the group's objects. This package only decides what may be left out.
//
// It follows each object's kind, name and namespace through the kustomizations (trace.go). That is exact, because only
// namespace, namePrefix, nameSuffix and a generator's hash change them; a build in which anything else might is built
// whole. Kustomize's transformers then look at one object at a time, with these exceptions, and each has a rule:
//
//   - Two objects with one id are an error, unless a patch has deleted the first. They are tied: always built together.
//   - A generator merges into the object that has had its id, and goes where that object goes.
//   - A patch with no target, an entry of replicas, and the source of a replacement or a var must each be found. They
//     are listed only beside all that they could find. If that is nothing they are listed anyway, and fail.
//   - A replacement copies from its source, which is built beside each target (replacements.go).
//   - Vars are resolved in every object once there is one, so their sources are in every group.
//   - A reference follows the object that once had its name. Every value that an object has, or could be given, is
//     taken for a reference, and all that it could mean is built beside it (references.go).
//   - Configurations flow up to the top, and their order counts. All groups get all of them, in that order (view.go).
//   - sortOptions orders the whole output (order.go).
//
// An object that is in a group only for another's sake is dropped from that group's output. Each object that comes out
// must have an id that the trace foresaw, or the build is done whole after all.
//
// Whatever has no rule is built whole: openapi, crds, buildMetadata, generators, validators, transformers other than
// for labels and annotations, a patch or replacement that may rename, and names that are not plain text.
//
// The first error of a whole build is raised by some object's group too. So the groups that fail are built once more
// as one, with all that they refer to, and that run's error is the build's.
package split
