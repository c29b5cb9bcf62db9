package faults

import (
	"math/rand/v2"
	"time"
)

// Pick returns one of some values.
func Pick[T any](dice *rand.Rand, among ...T) T { return among[dice.IntN(len(among))] }

// Between returns a round duration.
func Between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(dice.Int64N(int64(most-least)))).Round(10 * time.Millisecond)
}
