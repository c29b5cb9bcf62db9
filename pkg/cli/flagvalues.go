package cli

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
)

// byteSize is a flag's value such as 512Mi.
type byteSize int64

func (*byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	return resource.NewQuantity(int64(*s), resource.BinarySI).String()
}

func (s *byteSize) Set(text string) error {
	if n := len(text); n > 2 && text[n-1] == 'B' {
		text = text[:n-1]
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Value() < 32<<20 || quantity.Value() > 1<<50 {
		return errors.New("give a size of at least 32Mi, such as 512Mi or 2Gi")
	}
	*s = byteSize(quantity.Value())
	return nil
}

// positiveDuration is a flag's value such as 90s.
type positiveDuration time.Duration

func (*positiveDuration) Type() string { return "duration" }

func (d *positiveDuration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *positiveDuration) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return errors.New("give a time with its unit, such as 90s or 5m")
	}
	*d = positiveDuration(duration)
	return nil
}

// leaseDuration is whole seconds, because that is all that a Lease can say.
type leaseDuration time.Duration

func (*leaseDuration) Type() string { return "duration" }

func (d *leaseDuration) String() string { return time.Duration(*d).String() }

func (d *leaseDuration) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 2*time.Second || duration%time.Second != 0 {
		return errors.New("give whole seconds, at least 2s")
	}
	*d = leaseDuration(duration)
	return nil
}

type selectorValue struct{ labels.Selector }

func (*selectorValue) Type() string { return "selector" }

func (v *selectorValue) String() string {
	if v.Selector == nil {
		return ""
	}
	return v.Selector.String()
}

func (v *selectorValue) Set(text string) error {
	selector, err := labels.Parse(text)
	if err != nil {
		return err
	}
	if v.Selector != nil { // a second -l narrows the first
		requirements, _ := v.Requirements()
		selector = selector.Add(requirements...)
	}
	v.Selector = selector
	return nil
}
