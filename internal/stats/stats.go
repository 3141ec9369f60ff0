// Package stats sums up samples, and takes samples of how long a call lasts.
package stats

import (
	"math"
	"slices"
	"time"
)

// MostRuns ends the timing of a short call before its budget does.
const MostRuns = 10000

// Times returns the seconds of each call. It calls at least so many times, and goes on until the budget is spent.
func Times(least int, budget time.Duration, call func() error) (seconds []float64, err error) {
	for spent := time.Duration(0); len(seconds) < least || spent < budget && len(seconds) < MostRuns; {
		start := time.Now()
		if err := call(); err != nil {
			return nil, err
		}
		elapsed := max(time.Since(start), time.Nanosecond) // a coarse clock may not have moved
		seconds, spent = append(seconds, elapsed.Seconds()), spent+elapsed
	}
	return seconds, nil
}

// MedianTime is the median of what [Times] measures.
func MedianTime(least int, budget time.Duration, call func() error) (float64, error) {
	seconds, err := Times(max(least, 1), budget, call)
	if err != nil {
		return 0, err
	}
	return Median(seconds), nil
}

// Median is the middle one of some samples, or the mean of the middle two.
func Median(samples []float64) float64 { return Quantile(samples, 0.5) }

// Quantile is the value below which a share of the samples lie, interpolated between the two nearest.
func Quantile(samples []float64, share float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	whole, part := math.Modf(share * float64(len(sorted)-1))
	if part == 0 {
		return sorted[int(whole)]
	}
	return sorted[int(whole)]*(1-part) + sorted[int(whole)+1]*part
}
