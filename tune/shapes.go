package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

// Family is the calls of a kernel that differ only in their shapes.
type Family struct {
	Kernel *ir.Kernel
	// Scalars gives those that are no part of a shape.
	Scalars map[string]ir.Value
}

// Case returns the arguments for a shape.
func (f Family) Case(shape store.Shape) Case {
	values := runtime.Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}}
	maps.Copy(values.Scalars, f.Scalars)
	for i, axis := range store.Axes(f.Kernel) {
		if runtime.KindOf(f.Kernel, axis.Name) == runtime.SizeKind {
			values.Sizes[axis.Name] = shape[i]
		} else {
			values.Scalars[axis.Name] = ir.Value{Int: shape[i]}
		}
	}
	return Case{Values: values}
}

// Flops counts the operations of a call as the source has them, and at least one for each point that it visits.
func (f Family) Flops(shape store.Shape) (flops float64) {
	layout, err := runtime.Resolve(f.Kernel, nil, measure.Complete(f.Kernel, f.Case(shape).Values))
	if err != nil {
		return 0
	}
	for _, s := range workload.Written(f.Kernel, workload.Env{Values: layout.Values}) {
		flops += s.Runs * s.Nest.Iterations() * max(s.Flops().Total(), 1)
	}
	return flops
}

// Collector adds timings to a dataset. A shape that cannot be timed is reported and passed over.
type Collector struct {
	*Tuner
	Family  Family
	Dataset *Dataset
	// Searches is how many of the dataset's shapes get a search. The others only try the
	// profiles so far, which takes no compiling.
	Searches int
	// Done is told of each shape that has been timed, and Failed of each that could not be.
	Done   func(*Sample)
	Failed func(error)

	suggested []string
}

// Suggest has some schedules tried on every shape. It fails if the compiler refuses one.
func (c *Collector) Suggest(specs []string) error {
	for _, spec := range specs {
		if _, err := c.lower(spec); err != nil {
			return err
		}
		settings := schedule.Split(spec) // spelt as the dataset will read it back
		for i, s := range settings {
			settings[i].Value = cmp.Or(s.Value, "on")
		}
		if spec = schedule.Join(settings); !slices.Contains(c.suggested, spec) {
			c.suggested = append(c.suggested, spec)
		}
	}
	return nil
}

// Sample tunes shapes from a sampler until the dataset has so many, or there are no more.
func (c *Collector) Sample(ctx context.Context, sampler *Sampler, count int) error {
	const patience = 3 // the shapes in a row that may fail
	var failed []store.Shape
	known := func(shape store.Shape) bool {
		return c.Dataset.Find(shape) != nil || slices.ContainsFunc(failed, func(s store.Shape) bool { return slices.Equal(s, shape) })
	}
	for failures := 0; len(c.Dataset.Samples) < count; {
		var won [][]store.Shape
		for _, p := range c.Dataset.Profiles() {
			won = append(won, p.Won)
		}
		// The same files give the same shape, so a search that was stopped finds its journal again.
		shape := sampler.Next(won, known, rand.New(rand.NewPCG(c.Seed, uint64(len(c.Dataset.Samples)))))
		if shape == nil {
			break
		}
		switch err := c.Search(ctx, shape); {
		case err == nil:
			failures = 0
		case ctx.Err() != nil || failures+1 == patience:
			return err
		default:
			failures, failed = failures+1, append(failed, shape)
			c.Failed(err)
		}
	}
	return nil
}

// Search tunes one shape, beginning with the winners of those nearest to it.
func (c *Collector) Search(ctx context.Context, shape store.Shape) error {
	profiles, axes := c.Dataset.Profiles(), c.Dataset.Axes
	distance := func(p Profile) float64 {
		least := math.Inf(1)
		for _, won := range p.Won {
			least = min(least, store.Distance(axes, won, shape))
		}
		return least
	}
	slices.SortStableFunc(profiles, func(a, b Profile) int { return cmp.Compare(distance(a), distance(b)) })
	const mostHints = 16
	searches := len(c.Dataset.Samples) < c.Searches
	var hints []string
	for _, p := range profiles {
		hints = append(hints, p.Schedule)
	}
	return c.visit(shape, func(s *session) ([]Trial, error) {
		err := s.tryDefault(ctx)
		if err == nil {
			err = s.try(ctx, c.suggested, nil)
		}
		switch {
		case err != nil:
		case searches:
			err = s.search(ctx, hints)
		default:
			err = s.try(ctx, hints[:min(len(hints), mostHints)], nil)
		}
		sample := c.Dataset.Find(shape)
		return slices.DeleteFunc(slices.Clone(s.trials), func(t Trial) bool { return sample.timings(t.Schedule) != nil }), err
	})
}

// Fill times some schedules on every shape in passes, until two timings agree or there are three. A search's
// winner has been lucky, and anything else that the machine did for a moment would teach the chooser nonsense.
func (c *Collector) Fill(ctx context.Context, specs []string) error {
	const passes = 3
	for pass := range passes {
		for _, sample := range c.Dataset.Samples {
			due := slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
				seconds := sample.timings(spec)
				if spec == schedule.Default && c.drifts() { // the others are timed beside it
					return seconds != nil
				}
				return len(seconds) != pass || pass > 1 && seconds[1] <= tie*seconds[0]
			})
			if len(due) == 0 {
				continue
			}
			err := c.visit(sample.Shape, func(s *session) ([]Trial, error) { return s.retry(ctx, due) })
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil {
				c.Failed(err)
			}
		}
	}
	return nil
}

// retry times schedules whether or not they have had a trial, unless that failed.
func (s *session) retry(ctx context.Context, specs []string) (trials []Trial, err error) {
	if err := s.tryDefault(ctx); err != nil {
		return nil, err
	}
	earlier := len(s.trials)
	if err := s.try(ctx, specs, nil); err != nil {
		return nil, err
	}
	for i, t := range s.trials {
		if !slices.Contains(specs, t.Schedule) {
			continue
		}
		if i < earlier && t.Status == OK {
			if t, err = s.measure(ctx, t); err != nil {
				return nil, err
			}
		}
		trials = append(trials, t)
	}
	return trials, nil
}

// visit saves the trials that work makes of a shape.
func (c *Collector) visit(shape store.Shape, work func(*session) ([]Trial, error)) error {
	var trials []Trial
	s, err := c.open(c.Family.Case(shape))
	if err == nil {
		defer s.close()
		if seconds := c.Dataset.Find(shape).timings(schedule.Default); seconds != nil {
			s.pace = seconds[0]
		}
		trials, err = work(s)
	}
	if err == nil {
		err = c.Dataset.Add(shape, trials)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", shape.Spell(c.Dataset.Axes), err)
	}
	c.Done(c.Dataset.Find(shape))
	return nil
}
