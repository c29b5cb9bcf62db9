package lab

import (
	"os"
	"testing"
)

// refuseInUnitTests fails a test that `make test-unit` should not have run. Skipping it
// would leave it out of every target, and running it would cache a result that goes stale.
func refuseInUnitTests(t testing.TB) {
	t.Helper()
	if os.Getenv("EXCLAVE_LAB_FORBIDDEN") != "" {
		t.Fatal("this test needs a lab or the built command, so it is no unit test; " +
			"move it under test/integration, or name it in the Makefile's INTEGRATION_TESTS and its package in MIXED")
	}
}
