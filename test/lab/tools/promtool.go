package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// promtoolFromDebian unpacks Debian's package, since installing it would start a Prometheus.
// conda-forge's prometheus has no promtool.
func (f *Finder) promtoolFromDebian(ctx context.Context, name string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("apt-get is not on PATH")
	}
	work, err := os.MkdirTemp(f.Cache, "deb-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	f.Log.Info("Fetching Debian's package, once", "for", name, "into", f.Cache)
	// Debian 12 has it in prometheus, and later releases in a package of its own.
	fetch := exec.CommandContext(ctx, "sh", "-ec", `
		download() { apt-get download -qq promtool || apt-get download -qq prometheus; }
		download || { apt-get update -qq && download; }
		dpkg-deb -x ./*.deb .`)
	fetch.Dir = work
	if out, err := fetch.CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking Debian's package: %w: %s", err, out)
	}
	bin := filepath.Join(f.Cache, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, "usr", "bin", name), filepath.Join(bin, name))
}
