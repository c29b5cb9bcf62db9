// Release packs built binaries. `make image` runs "release image", and `make dist` runs "release dist".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/exclave-dev/exclave/cmd/release/dist"
	"github.com/exclave-dev/exclave/cmd/release/image"
)

func main() {
	flag.Parse()
	err := errors.New("the first argument must be image or dist")
	switch flag.Arg(0) {
	case "image":
		err = packImage(flag.Args()[1:])
	case "dist":
		err = packRelease(flag.Args()[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// packImage packs one built exclave into a container image.
func packImage(args []string) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	var (
		binary  = flags.String("binary", "dist/exclave", "a static Linux build of exclave")
		arch    = flags.String("arch", runtime.GOARCH, "the binary's architecture")
		name    = flags.String("name", "", "the image's name, such as registry.example.com/exclave:v1")
		archive = flags.String("output", "dist/image.tar", "the archive to write")
		push    = flags.Bool("push", false, "also push the image")
	)
	if err := flags.Parse(args); err != nil {
		return err
	}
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

// packRelease packs the binaries of the platforms that it is given into a release.
func packRelease(args []string) error {
	var r dist.Release
	flags := flag.NewFlagSet("dist", flag.ExitOnError)
	flags.StringVar(&r.Version, "version", "devel", "the version in the files' names")
	flags.StringVar(&r.Image, "image", "", "the image's name, such as registry.example.com/exclave:v1")
	flags.StringVar(&r.Binaries, "binaries", "bin/dist", "the folder that holds OS/ARCH/exclave")
	push := flags.Bool("push", false, "also push the images, under that one name")
	if err := flags.Parse(args); err != nil {
		return err
	}
	r.Platforms = flags.Args()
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
