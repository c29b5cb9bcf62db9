// Exclave makes several Kubernetes clusters work as one, and Git decides how.
package main

import (
	"os"

	"github.com/exclave-dev/exclave/pkg/cli"
)

func main() {
	os.Exit(cli.Main())
}
