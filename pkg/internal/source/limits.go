package source

import (
	"fmt"

	"github.com/exclave-dev/exclave/pkg/internal/document"
)

func errFileSize(name string, size int64) error {
	return fmt.Errorf("%w: %s has %d MiB, and the limit is %d MiB a file; split it, or move it out of the repository",
		ErrTooLarge, name, (size-1)>>20+1, document.MaxFileSize>>20)
}

func errCheckoutSize() error {
	return fmt.Errorf("%w: the limit is %d GiB a checkout; keep the fleet in a smaller repository", ErrTooLarge, MaxCheckoutSize>>30)
}

func errEntries() error {
	return fmt.Errorf("%w: the limit is 1,000,000 files and folders a checkout; keep the fleet in a smaller repository", ErrTooLarge)
}
