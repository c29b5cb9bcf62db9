package sops

import (
	"bytes"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/fuzz"
	"github.com/exclave-dev/exclave/test/secrets"
)

// No line is lost in splitting, a file that opens has had its values opened, and no error quotes one.
func FuzzFile(f *testing.F) {
	samples := []string{"kind: Plain\n---\n" + secrets.Text(f, "secret.yaml") + "---\n" + secrets.Text(f, "whole.yaml")}
	for _, name := range formats {
		samples = append(samples, secrets.Text(f, "formats/"+name))
	}
	fuzz.Seed(f, samples...)
	ring := Keys{AgeFiles: []string{secrets.KeyFile(f, "a", "b")}}.Read()
	f.Fuzz(func(t *testing.T, data []byte) {
		sections, _ := Split("file", data)
		lines := 0
		for _, section := range sections {
			lines += bytes.Count(section.Text, []byte("\n"))
			if section.File == nil {
				continue
			}
			_, _ = section.File.WithStandIns(FirstStandIns)
			plain, err := decrypt(t, ring, section.File)
			if err != nil {
				secrets.CheckHidden(t, "the error", err.Error())
			} else if left := strings.Count(plain, "type:str]"); left > 0 && left >= len(section.File.Entries) && len(section.File.Entries) > 1 {
				t.Errorf("it is still encrypted:\n%s", plain)
			}
		}
		if want := bytes.Count(data, []byte("\n")); sections != nil && !bytes.Contains(data, []byte{0}) && lines != want {
			t.Errorf("its sections have %d of %d lines", lines, want)
		}
	})
}
