package dist

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"
)

// packer writes an archive of one program.
type packer func(w io.Writer, name string, program []byte) error

// modified is the same in every release, and late enough for a zip file to hold.
func modified() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

func archive(path, binary string, pack packer) error {
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	if err := pack(&packed, filepath.Base(binary), program); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

func packTar(w io.Writer, name string, program []byte) error {
	zipped := gzip.NewWriter(w)
	files := tar.NewWriter(zipped)
	if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program)), ModTime: modified()}); err != nil {
		return err
	}
	_, err := files.Write(program)
	return errors.Join(err, files.Close(), zipped.Close())
}

func packZip(w io.Writer, name string, program []byte) error {
	files, header := zip.NewWriter(w), &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified()}
	header.SetMode(0o755)
	file, err := files.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(program)
	return errors.Join(err, files.Close())
}
