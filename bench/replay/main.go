// Command replay judges the tuner's search on recorded spaces. For each it prints the quartiles, over
// seeds, of the optimum's time divided by the best time found.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/tune/search"
)

var budgets = []int{25, 50, 100}

func main() {
	first, seeds := flag.Uint64("first", 1, "the first seed"), flag.Uint64("seeds", 31, "the number of seeds")
	flag.Parse()
	for _, path := range flag.Args() {
		recording, err := search.ReadRecording(path)
		if err != nil {
			log.Fatal(err)
		}
		shares := make([][]float64, len(budgets))
		for seed := range max(*seeds, 1) {
			curve := converge(recording, *first+seed)
			for i, budget := range budgets {
				shares[i] = append(shares[i], curve[min(budget, len(curve))-1])
			}
		}
		fmt.Println(path)
		for i, all := range shares {
			fmt.Printf("  %3d evaluations: median %.3f, quartiles %.3f and %.3f\n", budgets[i], stats.Median(all), stats.Quantile(all, 0.25), stats.Quantile(all, 0.75))
		}
	}
}

// converge returns the share of the optimum after each evaluation, until that is reached.
func converge(recording *search.Recording, seed uint64) (curve []float64) {
	optimum, best := recording.Optimum(), math.Inf(1)
	for _, outcome := range recording.Replay(seed) {
		best = min(best, outcome.Seconds)
		if curve = append(curve, optimum/best); best == optimum || len(curve) == slices.Max(budgets) {
			break
		}
	}
	return curve
}
