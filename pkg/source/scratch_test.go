//go:build unix

package source

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func TestKilledProcessLeavesNothingForLong(t *testing.T) {
	const variable = "EXCLAVE_TEST_HOLD_CHECKOUT"
	if location := os.Getenv(variable); location != "" {
		checkout := must(must(Open(location, Options{Incremental: true})).Checkout(t.Context()))
		defer checkout.Close()
		fmt.Println(checkout.Dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	server, temporary := gitserver.Start(t, gitserver.Options{}), t.TempDir()
	server.Commit(t, gitserver.Files{"a": "1"})
	t.Setenv("TMPDIR", temporary)
	t.Setenv(variable, server.URL)
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	defer must(other.StdinPipe()).Close()
	output := bufio.NewReader(must(other.StdoutPipe()))
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	theirs := strings.TrimSpace(must(output.ReadString('\n')))
	leftAfterCheckout := func() []string {
		_ = must(must(Open(server.URL, Options{})).Checkout(t.Context())).Close()
		return must(filepath.Glob(filepath.Join(temporary, "*")))
	}
	if left := leftAfterCheckout(); !slices.Equal(left, []string{theirs}) {
		t.Errorf("while the other process runs there is %v, want its checkout alone", left)
	}
	_ = other.Process.Kill()
	_ = other.Wait()
	if left := leftAfterCheckout(); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
