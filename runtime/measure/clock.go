package measure

import (
	"runtime"
	"time"
)

// clock returns the cycles in a second of the core that runs the caller, as of now.
func clock() float64 {
	const pairs, tries = 10000, 5
	least := time.Hour
	for range tries {
		start := time.Now()
		runtime.KeepAlive(chain(uint64(least), pairs))
		least = min(least, time.Since(start))
	}
	return 2 * pairs / max(least, 1).Seconds()
}

// chain runs pairs of dependent instructions, which take one cycle each on every processor.
//
//go:noinline
func chain(x uint64, pairs int) (y uint64) {
	for range pairs / 2 {
		y = ((y + x) ^ x + x) ^ x
	}
	return y
}
