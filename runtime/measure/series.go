package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stencilc/stencilc/runtime"
)

// Series times k for each of several sets of values, for roughly a budget each. It goes through them in
// rounds and keeps the median round, so that a burst of other work, or an unlucky set of pages, spoils no result.
// A call that is too long for that is timed once.
func Series(ctx context.Context, k *runtime.Kernel, values []runtime.Values, budget time.Duration) ([]*Result, error) {
	const rounds = 3
	all := make([][]*Result, len(values))
	for round := range rounds {
		for i, v := range values {
			if round > 0 && all[i][0].Seconds > budget.Seconds() {
				continue
			}
			result, err := Run(ctx, k, Options{Values: v, Budget: max(budget/rounds, 1), Warm: true})
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], result)
		}
	}
	medians := make([]*Result, len(values))
	for i, results := range all {
		slices.SortFunc(results, func(a, b *Result) int { return cmp.Compare(a.Seconds, b.Seconds) })
		medians[i] = results[len(results)/2]
	}
	return medians, nil
}
