package files

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/exclave-dev/exclave/pkg/build/sops"
)

// Decryption says how a build reads what SOPS encrypted. A file with no secret here is read with stand-ins.
type Decryption struct {
	StandIns sops.StandIns
	Secrets  map[sops.ID]sops.Secret
	// WithoutValues gives a chart nothing from an encrypted file of values.
	WithoutValues bool
}

// IsFirst is true of the build that all the others follow, which has only stand-ins.
func (d Decryption) IsFirst() bool {
	return d.StandIns == sops.FirstStandIns && len(d.Secrets) == 0 && !d.WithoutValues
}

// Encrypted is what a build has met of secrets.
type Encrypted struct {
	Files []*sops.File
	// Failures are the files that are damaged, or fail their MAC check.
	Failures []DecryptError
	// PlainSecrets is true when it took values from a Secret that is not encrypted.
	PlainSecrets bool
	// ValuesLeftOut is true when a chart lacks some values, for which there could be no stand-ins.
	ValuesLeftOut bool
	// TemplateFailed is true when a chart's template did, which a stand-in may be to blame for.
	TemplateFailed bool
	// Quoteless holds messages that are known to quote no value.
	Quoteless []string
}

// DecryptError quotes no value.
type DecryptError struct{ Name, Reason string }

func (e DecryptError) Error() string { return fmt.Sprintf("%s %s", e.Name, e.Reason) }

// Add joins what another build has met.
func (e *Encrypted) Add(more Encrypted) {
	for _, file := range more.Files {
		if !slices.ContainsFunc(e.Files, func(known *sops.File) bool { return known.Name == file.Name && known.Line == file.Line }) {
			e.Files = append(e.Files, file)
		}
	}
	for _, failure := range more.Failures {
		if !slices.Contains(e.Failures, failure) {
			e.Failures = append(e.Failures, failure)
		}
	}
	e.PlainSecrets, e.ValuesLeftOut = e.PlainSecrets || more.PlainSecrets, e.ValuesLeftOut || more.ValuesLeftOut
	e.TemplateFailed, e.Quoteless = e.TemplateFailed || more.TemplateFailed, append(e.Quoteless, more.Quoteless...)
}

// Has reports whether a file that was read is encrypted.
func (e Encrypted) Has(name string) bool {
	return slices.ContainsFunc(e.Files, func(file *sops.File) bool { return file.Name == name })
}

// StoodIn returns a file that was read with stand-ins, or nil.
func (r *Recorder) StoodIn(name string) *sops.File {
	for _, file := range r.Encrypted.Files {
		if _, given := r.Decryption.Secrets[file.ID]; file.Name == name && !given {
			return file
		}
	}
	return nil
}

// ReadFile decrypts what SOPS encrypted, if the Recorder has a Decryption.
func (r *Recorder) ReadFile(name string) ([]byte, error) {
	data, err := r.ReadRaw(name)
	if err != nil || r.Decryption == nil {
		return data, err
	}
	sections, err := sops.Split(name, data)
	if err == nil && sections != nil {
		data, err = r.decrypt(sections)
	}
	if err != nil {
		failure := DecryptError{name, err.Error()}
		r.Encrypted.Add(Encrypted{Failures: []DecryptError{failure}})
		return nil, failure
	}
	return data, nil
}

func (r *Recorder) decrypt(sections []sops.Section) (text []byte, err error) {
	linesBefore := 0
	for _, section := range sections {
		plain := section.Text
		if file := section.File; file != nil {
			r.Encrypted.Add(Encrypted{Files: []*sops.File{file}})
			if secret, given := r.Decryption.Secrets[file.ID]; given {
				plain, err = file.Decrypt(secret)
			} else {
				plain, err = file.WithStandIns(r.Decryption.StandIns)
			}
			if err != nil {
				return nil, err
			}
			if linesBefore > 0 && !bytes.HasPrefix(plain, []byte("---")) {
				plain = append([]byte("---\n"), plain...)
			}
		}
		text = append(sops.Pad(text, linesBefore), plain...)
		linesBefore += bytes.Count(section.Text, []byte("\n"))
	}
	return text, nil
}
