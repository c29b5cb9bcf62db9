// Dist packs the binaries of the platforms that it is given into a release. It is what `make dist` runs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/exclave-dev/exclave/internal/dist"
	"github.com/exclave-dev/exclave/internal/image"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run() error {
	var r dist.Release
	flag.StringVar(&r.Version, "version", "devel", "the version in the files' names")
	flag.StringVar(&r.Image, "image", "", "the image's name, such as registry.example.com/exclave:v1")
	flag.StringVar(&r.Binaries, "binaries", "bin/dist", "the folder that holds OS/ARCH/exclave")
	push := flag.Bool("push", false, "also push the images, under that one name")
	flag.Parse()
	r.Platforms = flag.Args()
	dir := filepath.Join("dist", r.Version)
	images, err := r.Write(dir)
	if err != nil {
		return err
	}
	fmt.Println("Wrote", dir)
	if !*push {
		return nil
	}
	if err := image.PushIndex(context.Background(), images, r.Image); err != nil {
		return err
	}
	fmt.Println("Pushed", r.Image)
	return nil
}
