package stats

import (
	"errors"
	"math"
	"testing"
	"time"
)

func TestQuantile(t *testing.T) {
	for _, c := range []struct {
		samples     []float64
		share, want float64
	}{
		{[]float64{7}, 0.9, 7},
		{[]float64{3, 1, 2}, 0.5, 2},
		{[]float64{4, 1, 2, 8}, 0.5, 3},
		{[]float64{4, 0}, 0.25, 1},
		{[]float64{4, 0}, 1, 4},
		{[]float64{1, 2, math.Inf(1)}, 0.5, 2},
	} {
		if got := Quantile(c.samples, c.share); got != c.want {
			t.Errorf("Quantile(%v, %v) = %v, want %v", c.samples, c.share, got, c.want)
		}
	}
}

func TestTimesStops(t *testing.T) {
	for budget, want := range map[time.Duration]int{0: 3, time.Hour: MostRuns} {
		if seconds, err := Times(3, budget, func() error { return nil }); err != nil || len(seconds) != want {
			t.Errorf("a budget of %v gave %d runs and %v, want %d runs", budget, len(seconds), err, want)
		}
	}
	if _, err := MedianTime(3, time.Hour, func() error { return errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a call that fails gave %v", err)
	}
}
