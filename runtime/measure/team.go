package measure

import (
	"context"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// Team is the ranks that a call is split over, each of which measures its own part. They call its methods together.
type Team interface {
	// Whole returns the call of which the kernel is a part.
	Whole() (*ir.Kernel, *runtime.Layout)
	// Run runs a call on all ranks, and returns the time of the slowest.
	Run(ctx context.Context, call *runtime.Call) (time.Duration, error)
	// Longest returns the longest of the ranks' times. It follows a Run that did not fail.
	Longest(own time.Duration) time.Duration
	// Retries follows a Run that failed. It reports whether the ranks try again, which they do if any wants to.
	Retries(wanted bool) bool
	// Compile returns this rank's part of another kernel with the whole call's sizes, and the part's values.
	Compile(k *ir.Kernel, o runtime.CompileOptions) (*runtime.Kernel, runtime.Values, error)
}

// alone is the team of a call that is not split.
type alone struct{ *data }

func (a alone) Whole() (*ir.Kernel, *runtime.Layout) { return a.kernel.Plan.Kernel, a.layout }

func (alone) Run(ctx context.Context, call *runtime.Call) (time.Duration, error) {
	return timed(ctx, call)
}

func (alone) Longest(own time.Duration) time.Duration { return own }

func (alone) Retries(wanted bool) bool { return wanted }

func (a alone) Compile(k *ir.Kernel, o runtime.CompileOptions) (*runtime.Kernel, runtime.Values, error) {
	compiled, err := a.kernel.Device.Compile(k, o)
	return compiled, a.values, err
}
