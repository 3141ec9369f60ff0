package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/split"
)

const (
	// mostGrids is how many grids of ranks are priced: those whose parts have the least surface.
	mostGrids = 10
	// Deep halos may make a rank hold haloGrowth times what it must, or smallBytes if that is more.
	haloGrowth, smallBytes = 1.5, 32 << 20
)

// depths lists the depths that are tried.
var depths = []int64{1, 2, 3, 4, 6, 8, 11, 16, 24, 32, 48, 64}

// Chooser finds plans for one kernel.
type Chooser struct {
	analysis *split.Analysis
	programs map[string]outcome
}

type outcome struct {
	program *split.Program
	err     error
}

// NewChooser returns a chooser, which keeps the programs that it has priced.
func NewChooser(a *split.Analysis) *Chooser { return &Chooser{a, map[string]outcome{}} }

// Choice is a plan and its cost.
type Choice struct {
	Plan
	Cost
}

// Choose returns the quickest plan that grants the wish, for a call with the given sizes and scalars.
func (c *Chooser) Choose(values map[*ir.Var]ir.Value, job Job, wish Wish) (Choice, error) {
	grids, err := c.grids(values, int64(job.Ranks), wish)
	if err != nil {
		return Choice{}, err
	}
	var choices []Choice
	for _, grid := range grids {
		if len(choices) == mostGrids {
			break
		}
		plan := Plan{Layout: split.Layout{Overlap: *cmp.Or(wish.Overlap, new(job.Nodes > 1))}}
		for i, parts := range grid {
			if parts > 1 {
				plan.Cuts, plan.Parts = append(plan.Cuts, c.analysis.Directions[i].Name), append(plan.Parts, parts)
			}
		}
		choice, failure := c.deepest(plan, values, job, wish)
		if err = cmp.Or(err, failure); failure == nil {
			choices = append(choices, choice)
		}
	}
	if len(choices) == 0 {
		return Choice{}, err
	}
	return slices.MinFunc(choices, func(a, b Choice) int { return cmp.Compare(a.Seconds(a.Compute), b.Seconds(b.Compute)) }), nil
}

// deepest returns plan with the depth that pays best.
func (c *Chooser) deepest(plan Plan, values map[*ir.Var]ir.Value, job Job, wish Wish) (Choice, error) {
	tried := depths
	if wish.Depth > 0 {
		tried = []int64{wish.Depth}
	}
	var best Choice
	var least float64 // that a rank holds
	for _, plan.Depth = range tried {
		plan.Deep = true
		choice, fits, err := c.price(plan, values, job)
		if err != nil {
			return best, err
		}
		least = cmp.Or(least, choice.Held)
		if !fits || choice.Held > max(haloGrowth*least, smallBytes) {
			break
		}
		if best.Depth == 0 || choice.Seconds(choice.Compute) < best.Seconds(best.Compute) {
			best = choice
		} else if plan.Depth >= 2*best.Depth+2 {
			break
		}
	}
	if best.Depth > 0 {
		return best, nil
	}
	plan.Deep, plan.Depth = false, 1
	best, _, err := c.price(plan, values, job)
	return best, err
}

// price returns the cost of a rank in the middle of the grid, and whether the parts have room for the plan's halos.
func (c *Chooser) price(plan Plan, values map[*ir.Var]ir.Value, job Job) (choice Choice, fits bool, err error) {
	key := fmt.Sprint(plan.Cuts, plan.Deep)
	if _, known := c.programs[key]; !known {
		program, err := plan.Program(c.analysis)
		c.programs[key] = outcome{program, err}
	}
	program, err := c.programs[key].program, c.programs[key].err
	if err != nil {
		return choice, false, err
	}
	if !program.Deep {
		plan.Depth = 1
	}
	var middle int64
	for _, parts := range plan.Parts {
		middle = middle*parts + parts/2
	}
	load := program.Load(program.Rank(values, plan.Layout, middle).Values)
	return Choice{plan, job.price(load, middle)}, program.Rank(values, plan.Layout, int64(job.Ranks-1)).HasRoom(), nil
}

// grids lists the ways to deal the ranks out among the directions that grant the wish, from the least surface to the most.
func (c *Chooser) grids(values map[*ir.Var]ir.Value, ranks int64, wish Wish) ([][]int64, error) {
	directions := c.analysis.Directions
	var names []string
	for _, d := range directions {
		names = append(names, d.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(wish.Parts)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--split: kernel %s cannot be cut along %s; it can along %s", c.analysis.Source.Name, name, cmp.Or(strings.Join(names, ", "), "nothing"))
		}
	}
	if len(directions) == 0 {
		return [][]int64{nil}, nil
	}
	grids := slices.DeleteFunc(factorisations(ranks, len(directions)), func(grid []int64) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return wish.Parts[name] > 0 && wish.Parts[name] != grid[slices.Index(names, name)]
		})
	})
	if len(grids) == 0 {
		return nil, fmt.Errorf("--split: the parts along %s cannot multiply to the %d ranks", strings.Join(names, ", "), ranks)
	}
	lengths := make([]float64, len(directions))
	for i, d := range directions {
		lengths[i] = float64(max(d.Length(values), 1))
	}
	surface := func(grid []int64) (faces float64) {
		for i, parts := range grid {
			faces += float64(parts-1) / lengths[i]
		}
		return faces
	}
	slices.SortStableFunc(grids, func(a, b []int64) int { return cmp.Compare(surface(a), surface(b)) })
	return grids, nil
}

// factorisations lists the ways to write n as a product of some numbers, those that start with the largest first.
func factorisations(n int64, count int) (all [][]int64) {
	if count == 1 {
		return [][]int64{{n}}
	}
	for rest := int64(1); rest <= n; rest++ {
		if n%rest != 0 {
			continue
		}
		for _, tail := range factorisations(rest, count-1) {
			all = append(all, append([]int64{n / rest}, tail...))
		}
	}
	return all
}
