// Image packs a built exclave into a container image. It is what `make image` runs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/exclave-dev/exclave/internal/image"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		binary  = flag.String("binary", "dist/exclave", "a static Linux build of exclave")
		arch    = flag.String("arch", runtime.GOARCH, "the binary's architecture")
		name    = flag.String("name", "", "the image's name, such as registry.example.com/exclave:v1")
		archive = flag.String("output", "dist/image.tar", "the archive to write")
		push    = flag.Bool("push", false, "also push the image")
	)
	flag.Parse()
	img, err := image.New(*binary, image.Options{Arch: *arch})
	if err != nil {
		return err
	}
	if err := image.Save(img, *name, *archive); err != nil {
		return err
	}
	digest, err := img.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("Wrote %s@%s to %s\n", *name, digest, *archive)
	if !*push {
		return nil
	}
	if err := image.Push(context.Background(), img, *name); err != nil {
		return err
	}
	fmt.Println("Pushed", *name)
	return nil
}
