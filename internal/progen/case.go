package progen

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
)

// Case is a set of inputs, and the fields or the fault that the interpreter makes of them.
type Case struct {
	Inputs, Want Inputs
	Fault        error
}

// cellsPerPoll allows the interpreter about a hundred points of work for each cell asked for.
const cellsPerPoll = 40

// NewCase draws inputs as [Sample] does, on a smaller grid if nested loops would make the run long.
func NewCase(k *ir.Kernel, rng *rand.Rand, cells int64) Case {
	for grid := cells; ; grid = max(1, grid/4) {
		c := Case{Inputs: Sample(k, rng, grid)}
		c.Want = c.Inputs.Clone()
		ctx := context.Background()
		if grid > 1 {
			ctx = &rationed{ctx, 10 + cells/cellsPerPoll}
		}
		if c.Fault = interp.Run(ctx, k, c.Want.Args, c.Want.Sizes); !errors.Is(c.Fault, context.DeadlineExceeded) {
			return c
		}
	}
}

// rationed ends after it has been polled so many times, which unlike a deadline is the same on every run.
type rationed struct {
	context.Context
	polls int64
}

func (r *rationed) Err() error {
	if r.polls--; r.polls < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// Check has run change a copy of the inputs, and says how it disagrees with the interpreter.
// Where that meets a fault any fault will do, since points run in any order.
func (c Case) Check(run func(Inputs) error) error {
	got := c.Inputs.Clone()
	err := run(got)
	var fault *ir.Fault
	switch {
	case err == nil && c.Fault == nil:
		return Compare(got, c.Want)
	case errors.As(err, &fault) && errors.As(c.Fault, &fault):
		return nil
	}
	return fmt.Errorf("got error %q, want %q", fmt.Sprint(err), fmt.Sprint(c.Fault))
}
