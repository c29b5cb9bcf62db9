package split

import (
	"cmp"
	"io/fs"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// file is one read. Another read of the same name is another file, and may have other data.
type file struct {
	name string
	data []byte
	err  error
	// order counts the reads before it.
	order int
}

// disk keeps what a file system has answered, so that it is asked once however often kustomize runs.
type disk struct {
	filesys.FileSystem
	reads    []file
	failures map[string]error
	folders  map[string]filesys.ConfirmedDir
}

func newDisk(from filesys.FileSystem) *disk {
	return &disk{FileSystem: from, failures: map[string]error{}, folders: map[string]filesys.ConfirmedDir{}}
}

func (d *disk) read(name string) (file, error) {
	data, err := d.ReadFile(name)
	read := file{name, data, err, len(d.reads)}
	d.reads = append(d.reads, read)
	if err != nil {
		d.failures[name] = err
	}
	return read, err
}

func (d *disk) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	if folder, known := d.folders[name]; known {
		return folder, "", nil
	}
	folder, base, err := d.FileSystem.CleanedAbs(name)
	if err == nil && base == "" {
		d.folders[name] = folder
	}
	return folder, base, err
}

// failure is the answer for a name that a group's run has no file for.
func (d *disk) failure(name string) ([]byte, error) {
	return nil, cmp.Or(d.failures[name], fs.ErrNotExist)
}

// playback gives kustomize some files, in the order in which it asks for them.
type playback struct {
	*disk
	files     []file
	otherwise func(name string) ([]byte, error)
}

func (p *playback) ReadFile(name string) ([]byte, error) {
	if len(p.files) == 0 || p.files[0].name != name {
		return p.otherwise(name)
	}
	next := p.files[0]
	p.files = p.files[1:]
	return next.data, next.err
}
