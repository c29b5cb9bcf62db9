// Package dist packs built binaries into the files of a release: an archive for each
// platform, an image for each Linux one, and their checksums. The same binaries always
// give the same bytes.
package dist

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/exclave-dev/exclave/cmd/release/image"
)

// Checksums names the list that `sha256sum --check` reads.
const Checksums = "SHA256SUMS"

// Release says what to pack.
type Release struct {
	Version string
	// Image is the name under which the images load.
	Image string
	// Platforms are each OS/ARCH, and name the folders of Binaries that hold a binary.
	Platforms []string
	Binaries  string
}

// Write fills a folder, and returns the images so that they can be pushed.
func (r Release) Write(dir string) ([]v1.Image, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	var names []string
	var images []v1.Image
	for _, platform := range r.Platforms {
		system, arch, _ := strings.Cut(platform, "/")
		program, suffix, pack := "exclave", "tar.gz", packTar
		if system == "windows" {
			program, suffix, pack = "exclave.exe", "zip", packZip
		}
		binary, name := filepath.Join(r.Binaries, system, arch, program), fmt.Sprintf("exclave_%s_%s_%s.%s", r.Version, system, arch, suffix)
		if err := archive(filepath.Join(dir, name), binary, pack); err != nil {
			return nil, fmt.Errorf("packing %s: %w", platform, err)
		}
		if names = append(names, name); system != "linux" {
			continue
		}
		name = fmt.Sprintf("exclave-image_%s_linux_%s.tar", r.Version, arch)
		img, err := image.New(binary, image.Options{Arch: arch})
		if err == nil {
			err = image.Save(img, r.Image, filepath.Join(dir, name))
		}
		if err != nil {
			return nil, fmt.Errorf("making the image for %s: %w", platform, err)
		}
		names, images = append(names, name), append(images, img)
	}
	return images, writeChecksums(dir, names)
}

func writeChecksums(dir string, names []string) error {
	var list []byte
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(dir, Checksums), list, 0o644)
}
