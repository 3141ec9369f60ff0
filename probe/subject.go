package probe

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// subject is a trial's kernel, bound to arrays.
type subject struct {
	call    *runtime.Call
	buffers []*runtime.Buffer
	// steps is the place of the parameter of that name.
	steps int
	alone bool
}

// values gives the size and the steps of k, which is t's kernel.
func (t trial) values(k *ir.Kernel) runtime.Values {
	v := runtime.Values{Scalars: map[string]ir.Value{"steps": {Int: 1}}}
	if len(k.Sizes) > 0 {
		v.Sizes = map[string]int64{"N": t.n}
	}
	return v
}

// bind makes the arrays and the call. Whether or not it fails, the caller closes s.
func (s *subject) bind(k *runtime.Kernel, t trial) error {
	source := k.Plan.Kernel
	values := t.values(source)
	layout, err := runtime.Resolve(source, nil, values)
	if err != nil {
		return err
	}
	fields := map[string]runtime.Field{}
	for _, p := range source.Params {
		if f := p.Field; f != nil {
			if fields[f.Name], err = s.newArray(k.Device, f.Elem, layout.Extents[f]); err != nil {
				return err
			}
		}
	}
	if s.call, err = k.Bind(fields, values); err != nil {
		return err
	}
	s.alone = t.alone
	s.steps, err = runtime.Lookup(source, runtime.ScalarKind, "steps")
	return err
}

// newArray returns an array of numbers from 0.9 to 1. One that was never written would be a single page of zeros.
func (s *subject) newArray(d *runtime.Device, elem ir.Type, extents []int64) (*runtime.Buffer, error) {
	const patternCells = 1024
	pattern, err := d.NewBuffer(elem, []int64{patternCells})
	if err != nil {
		return nil, err
	}
	defer pattern.Close()
	cells := ir.Cells{Elem: elem, Bytes: make([]byte, pattern.Bytes())}
	for i := range int64(patternCells) {
		cells.Set(i, ir.Value{Int: i, Re: 1 - rand.Float64()/10})
	}
	if err := pattern.Write(0, cells.Bytes); err != nil {
		return nil, err
	}
	array, err := d.NewBuffer(elem, extents)
	if err != nil {
		return nil, err
	}
	s.buffers = append(s.buffers, array)
	return array, array.Tile(pattern)
}

func (s *subject) close() {
	if s.call != nil {
		s.call.Close()
	}
	for _, b := range s.buffers {
		b.Close()
	}
}

// run times so many steps.
func (s *subject) run(ctx context.Context, repeats int64) (time.Duration, error) {
	calls, steps := int64(1), repeats
	if s.alone {
		calls, steps = repeats, 1
	}
	err := s.call.Set(s.steps, ir.Value{Int: steps})
	// Each call is timed on its own and the median stands for all, as in a benchmark: a mean would include the collector.
	times := make([]float64, calls)
	for i := 0; i < len(times) && err == nil; i++ {
		start := time.Now()
		err = s.call.Run(ctx)
		times[i] = float64(time.Since(start))
	}
	return time.Duration(quantile(times, 0.5) * float64(calls)), err
}

// settle runs a short trial until the clock has risen and the system has spread the threads over the cores.
// Until then two may share a core, and each step takes a time slice.
func (s *subject) settle(ctx context.Context) error {
	const calm, patience = 50 * time.Millisecond, time.Second
	start := time.Now()
	for stalled := start; time.Since(stalled) < calm && time.Since(start) < patience; {
		took, err := s.run(ctx, 1)
		if err != nil {
			return err
		}
		if took > time.Millisecond {
			stalled = time.Now()
		}
	}
	return nil
}

// calibrate returns how many repeats make a sample.
func (s *subject) calibrate(ctx context.Context, pace pace) (int64, error) {
	const most = 1 << 24
	for repeats := int64(1); ; repeats *= 4 {
		// The shorter of two runs, since the first may have waited for a page or a thread.
		took, err := s.run(ctx, repeats)
		if err == nil && took >= pace.sample/4 && (took < longRun || repeats > 1) {
			again, failed := s.run(ctx, repeats)
			took, err = min(took, again), failed
		}
		if err != nil || took >= pace.sample/4 || repeats >= most {
			return min(max(repeats*int64(pace.sample)/int64(max(took, 1)), 1), most), err
		}
	}
}
