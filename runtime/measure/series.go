package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stencilc/stencilc/runtime"
)

// Series times k for each of several sets of values, for roughly a budget each. It goes through them in
// rounds and keeps the round at the lower quartile, since other work, or an unlucky set of pages, only ever adds time.
// A call that is too long for that gets fewer rounds.
func Series(ctx context.Context, k *runtime.Kernel, values []runtime.Values, budget time.Duration) ([]*Result, error) {
	const rounds = 5
	all := make([][]*Result, len(values))
	for round := range rounds {
		for i, v := range values {
			if round > 0 && float64(round)*all[i][0].Seconds > 2*budget.Seconds() {
				continue
			}
			result, err := Run(ctx, k, Options{Values: v, Budget: max(budget/rounds, 1), Warm: true})
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], result)
		}
	}
	kept := make([]*Result, len(values))
	for i, results := range all {
		slices.SortFunc(results, func(a, b *Result) int { return cmp.Compare(a.Seconds, b.Seconds) })
		kept[i] = results[(len(results)-1)/4]
	}
	return kept, nil
}
