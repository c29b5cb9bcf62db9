package cuefiles

import (
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
	"github.com/exclave-dev/exclave/pkg/fleet/shape"
)

const schemasImport = "exclave.dev/schemas"

// importer serves imports from the embedded schema and the repository's own module.
type importer struct {
	*evaluation
	context *build.Context
	loading []string
}

func (e *evaluation) instance(files []*ast.File) *build.Instance {
	im := &importer{evaluation: e}
	im.context = build.NewContext(build.Loader(im.load))
	return im.build(Package, files)
}

func (im *importer) build(importPath string, files []*ast.File) *build.Instance {
	instance := im.context.NewInstance("", im.load)
	instance.ImportPath = importPath
	for _, file := range files {
		// Every file names the same package, and a failure is kept in instance.Err.
		_ = instance.AddSyntax(file)
	}
	_ = instance.Complete()
	return instance
}

func (im *importer) load(pos token.Pos, importPath string) *build.Instance {
	parts := ast.ParseImportPath(importPath)
	if first, _, _ := strings.Cut(parts.Path, "/"); !strings.Contains(first, ".") {
		return nil // CUE's standard library
	}
	if parts.Path == schemasImport {
		return im.build(importPath, anonymous(shape.Files()))
	}
	if slices.Contains(im.loading, importPath) {
		im.Problems = append(im.Problems, problemAt(pos, "the import of %q is part of a cycle; move what both need to a third package", importPath))
		return nil
	}
	im.loading = append(im.loading, importPath)
	defer func() { im.loading = im.loading[:len(im.loading)-1] }()

	var files []*ast.File
	for _, dir := range im.folders(parts.Path) {
		for name, data := range im.in.ReadFolder(dir) {
			file, problems := Parse(name, data)
			im.Problems = append(im.Problems, problems...)
			if problems == nil && file.PackageName() == parts.Qualifier {
				files, im.sources[name] = append(files, file), file
				im.Imported = append(im.Imported, name)
			}
		}
	}
	if files == nil {
		im.Problems = append(im.Problems, problemAt(pos, "cannot import %s: Exclave fetches no modules; keep the package in this repository's CUE module, or under cue.mod/pkg", shape.Quote(importPath)))
		return nil
	}
	return im.build(importPath, files)
}

// folders says where a package may be: in the module around the fleet, or vendored there.
func (im *importer) folders(importPath string) []string {
	for root := im.in.Dir; ; root = path.Dir(root) {
		for name, data := range im.in.ReadFolder(path.Join(root, "cue.mod")) {
			if path.Base(name) != "module.cue" {
				continue
			}
			module, problems := moduleName(name, data)
			im.Problems = append(im.Problems, problems...)
			if rest, ok := strings.CutPrefix(importPath+"/", module+"/"); ok {
				return []string{path.Join(root, rest)}
			}
			return []string{path.Join(root, "cue.mod/gen", importPath), path.Join(root, "cue.mod/pkg", importPath), path.Join(root, "cue.mod/usr", importPath)}
		}
		if root == "." {
			return nil
		}
	}
}

func moduleName(name string, data []byte) (string, []document.Problem) {
	file, problems := Parse(name, data)
	if problems != nil {
		return "", problems
	}
	for _, decl := range file.Decls {
		if field, ok := decl.(*ast.Field); ok && fieldName(field) == "module" {
			if lit, ok := field.Value.(*ast.BasicLit); ok {
				module, _ := literal.Unquote(lit.Value)
				return ast.ParseImportPath(module).Path, nil
			}
		}
	}
	return "", nil
}

func fieldName(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}
