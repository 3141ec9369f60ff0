package cluster

import (
	"maps"
	"math"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/split"
	"github.com/stencilc/stencilc/model"
)

// Point is a call on some number of ranks.
type Point struct {
	Job
	Choice
	// Values holds the call's sizes and scalars.
	Values map[*ir.Var]ir.Value
	// Updates and Seconds are those of the whole call, and Computing the part of that time which is not spent on messages.
	Updates, Seconds, Computing float64
}

// Scaling is a call on more and more ranks: at its own sizes, and at sizes that grow with the ranks.
type Scaling struct{ Strong, Weak []Point }

// Scaling predicts the call of p on 1, 2, 4 and so on up to so many ranks. Each has p's cores, or p's GPU, and
// they fill one node after another. The wish is for the last number.
func (c *Chooser) Scaling(p *model.Prediction, ranks int, blocks bool, wish Wish) (s Scaling, err error) {
	perNode := 1
	if p.Machine.GPU == nil {
		perNode = max(p.Machine.Cores()/p.Cores, 1)
	}
	whole, err := c.analysis.Split(nil, false)
	if err != nil {
		return s, err
	}
	for n := 1; ; n = min(2*n, ranks) {
		job := Job{Machine: p.Machine, Ranks: n, Nodes: arith.CeilDiv(n, perNode), Threads: p.Cores, Blocks: blocks}
		granted := Wish{Depth: wish.Depth, Overlap: wish.Overlap}
		if n == ranks {
			granted = wish
		}
		for _, series := range []struct {
			points *[]Point
			growth int
		}{{&s.Strong, 1}, {&s.Weak, n}} {
			point, err := c.point(p, whole, job, c.scaled(p.Values, float64(series.growth)), granted)
			if err != nil {
				return s, err
			}
			*series.points = append(*series.points, point)
		}
		if n == ranks {
			return s, nil
		}
	}
}

// scaled returns the values of a grid that has the same shape and so many times the cells.
func (c *Chooser) scaled(values map[*ir.Var]ir.Value, times float64) map[*ir.Var]ir.Value {
	scaled, directions := maps.Clone(values), c.analysis.Directions
	for _, d := range directions {
		for e := range ir.Walk(d.Extent) {
			if e.Op == ir.OpVar && e.Var.Role == ir.Size {
				scaled[e.Var] = ir.Value{Int: int64(math.Round(float64(values[e.Var].Int) * math.Pow(times, 1/float64(len(directions)))))}
			}
		}
	}
	return scaled
}

// point predicts one job. The ECM model gives the speed of a node on its share of the grid, as if its ranks were threads.
// The ranks' own program then says how much more than their share they do, and what they send.
func (c *Chooser) point(p *model.Prediction, whole *split.Program, job Job, values map[*ir.Var]ir.Value, wish Wish) (Point, error) {
	choice, err := c.Choose(values, job, wish)
	if err != nil {
		return Point{}, err
	}
	o := p.Options
	o.Values, o.Cores, o.Predictor, o.InCore = values, job.perNode()*job.Threads, model.LayerConditions, nil
	all, err := model.Predict(p.Plan, o)
	if err != nil {
		return Point{}, err
	}
	o.Values = c.scaled(values, 1/float64(job.Nodes))
	node, err := model.Predict(p.Plan, o)
	if err != nil {
		return Point{}, err
	}
	if node.Updates == 0 { // there are more nodes than cells
		node = all
	}
	even := whole.Load(whole.Rank(values, split.Layout{Depth: 1}, 0).Values)
	for _, bytes := range []*float64{&even.Accessed, &even.Streamed, &even.Blocked, &even.Held} {
		*bytes /= float64(job.Ranks)
	}
	computing := node.Seconds * all.Updates / node.Updates / float64(job.Nodes) * max(choice.Compute/job.compute(even), 1)
	return Point{job, choice, values, all.Updates, choice.Seconds(computing), computing}, nil
}
