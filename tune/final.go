package tune

import (
	"context"
	"slices"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

const (
	// challengers is how many of the best trials race the default.
	challengers = 3
	rounds      = 5
	// margin is the share of the default's time that a challenger must get below.
	margin = 0.99
)

// finalist is a schedule with its median time in each round.
type finalist struct {
	spec, printed string
	medians       []float64
}

// final times the best trials again, in turn with the default and compiled as they will be used. The least
// of many noisy timings flatters its schedule, and a machine's speed drifts during a search.
func (s *session) final(ctx context.Context) (entry store.Entry, printed string, err error) {
	specs := s.finalists()
	if _, err := s.crew.compile(ctx, specs, false, s.compileLimit()); err != nil {
		return entry, "", err
	}
	field := make([]*finalist, len(specs))
	for i, spec := range specs {
		field[i] = &finalist{spec: spec}
	}
	for range rounds {
		if field, err = s.round(ctx, field); err != nil {
			return entry, "", err
		}
	}
	defaults, winner := field[0], field[0]
	for _, f := range field[1:] {
		if f.beats(defaults) && stats.Median(f.medians) < stats.Median(winner.medians) {
			winner = f
		}
	}
	entry = store.Entry{Shape: s.shape, Schedule: winner.spec, Seconds: stats.Median(winner.medians), DefaultSeconds: stats.Median(defaults.medians)}
	return entry, winner.printed, nil
}

// finalists lists the default, the trials that came near it or beat it, and what the store holds.
func (s *session) finalists() []string {
	const near = 1.03
	specs := []string{schedule.Default}
	enter := func(spec string) {
		if spec != "" && !slices.Contains(specs, spec) {
			specs = append(specs, spec)
		}
	}
	for _, trial := range slices.SortedStableFunc(slices.Values(s.trials), bySeconds) {
		if len(specs) <= challengers && trial.Seconds() < near*s.trials[0].Seconds() {
			enter(trial.Schedule)
		}
	}
	if r := store.Find(s.Kernel, s.Site); r != nil {
		enter(r.Choose(s.shape))
	}
	return specs
}

// round times each finalist once, and returns those that have not failed.
func (s *session) round(ctx context.Context, field []*finalist) (left []*finalist, err error) {
	for _, f := range field {
		limit := s.timeLimit()
		if f.spec == schedule.Default {
			limit = 0
		}
		a, err := s.crew.time(ctx, s.data, request{Schedule: f.spec, Time: s.Time/2 + 1}, limit)
		switch {
		case err != nil:
			return nil, err
		case a.Status == OK:
			f.printed, f.medians, left = a.Printed, append(f.medians, stats.Median(a.Runs)), append(left, f)
		case f.spec == schedule.Default:
			return nil, defaultFailed(a.Trial)
		}
	}
	return left, nil
}

// beats reports whether f was faster than other overall, and in most rounds.
func (f *finalist) beats(other *finalist) bool {
	wins := 0
	for i, seconds := range f.medians {
		if seconds < other.medians[i] {
			wins++
		}
	}
	return 2*wins > len(f.medians) && stats.Median(f.medians) < margin*stats.Median(other.medians)
}
