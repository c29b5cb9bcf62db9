// Package fuzz gives fuzz targets a quick form, which `go test` runs without -fuzz.
package fuzz

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const variants = 150

// Seed adds samples to a target that takes one []byte, and damaged copies of them that are the same in every run.
func Seed(f *testing.F, samples ...string) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range variants {
		data := []byte(samples[i%len(samples)])
		for range 1 + random.IntN(3) {
			data = damage(random, data)
		}
		f.Add(data)
	}
}

func damage(random *rand.Rand, data []byte) []byte {
	const signs = "\x00\xff\n\r\t -:#{}[]&*!\"'\\$=,"
	if len(data) == 0 {
		return data
	}
	start := random.IntN(len(data))
	end := min(len(data), start+1+random.IntN(32))
	switch random.IntN(5) {
	case 0:
		data[start] ^= 1 << random.IntN(8)
		return data
	case 1:
		return slices.Insert(data, start, signs[random.IntN(len(signs))])
	case 2:
		return slices.Delete(data, start, end)
	case 3:
		return slices.Insert(data, random.IntN(len(data)), slices.Clone(data[start:end])...)
	default:
		return data[:start]
	}
}
