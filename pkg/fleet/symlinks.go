package fleet

import (
	"io/fs"
	"path"
	"strings"
)

func (l *loader) follow(link string) (name string, isDir bool, err error) {
	if name, err = l.resolve(link); err != nil {
		return "", false, err
	}
	info, err := fs.Stat(l.repo, name)
	return name, err == nil && info.IsDir(), err
}

// resolve follows symbolic links itself, as not every fs.FS keeps them inside.
func (l *loader) resolve(name string) (string, error) {
	if path.IsAbs(name) {
		return "", errOutside
	}
	resolved, rest := ".", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		if rest = rest[1:]; !fs.ValidPath(next) {
			return "", errOutside
		}
		info, err := fs.Lstat(l.repo, next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := fs.ReadLink(l.repo, next)
		switch links++; {
		case err != nil:
			return "", err
		case path.IsAbs(target):
			return "", errOutside
		case links > 40:
			return "", errLinkLoop
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}
