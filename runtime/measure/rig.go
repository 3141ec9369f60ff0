package measure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/host"
)

// How far a real may be off, relative to the largest in its field, in a kernel that computes only in
// double precision and in one that does not.
const (
	doubleTolerance = 1e-10
	singleTolerance = 1e-4
)

// ErrDiffers is wrapped by the error of a kernel whose results are not those of a rig's reference.
var ErrDiffers = errors.New("the results differ")

// Rig times the schedules of one kernel on the same data, and checks their results against those of the first.
type Rig struct {
	data      *data
	tolerance float64
	expected  map[*ir.Field]*host.Memory
}

// NewRig runs reference for its results. Of o it reads only the values and the inputs.
func NewRig(ctx context.Context, reference *runtime.Kernel, o Options) (*Rig, error) {
	d, err := newData(reference, o)
	if err != nil {
		return nil, err
	}
	r := &Rig{data: d, tolerance: toleranceOf(reference.Plan.Kernel), expected: map[*ir.Field]*host.Memory{}}
	if err := r.record(ctx, reference); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Rig) record(ctx context.Context, reference *runtime.Kernel) error {
	call, err := reference.Bind(r.data.fields, r.data.values)
	if err != nil {
		return err
	}
	defer call.Close()
	if _, err := r.data.warmUp(ctx, call); err != nil {
		return err
	}
	for _, t := range r.results() {
		memory, err := host.Alloc(t.buffer.Bytes())
		if err != nil {
			return fmt.Errorf("keeping the results of field %s: %w", t.field.Name, err)
		}
		r.expected[t.field] = memory.(*host.Memory)
		if err := t.buffer.Read(0, r.expected[t.field].Bytes); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) results() (written []tiling) {
	for _, t := range r.data.copies {
		if r.data.kernel.Effects.Written[t.field] {
			written = append(written, t)
		}
	}
	return written
}

// Close frees the data.
func (r *Rig) Close() {
	r.data.close()
	for _, memory := range r.expected {
		memory.Free()
	}
}

// Timing is the runs of a kernel on a rig.
type Timing struct {
	// Seconds holds the time of each run, and Beside that of the yardstick's run after each.
	Seconds, Beside []float64
	// Schedule is the schedule that ran.
	Schedule string
}

// Time checks a first run of k, and then times more until enough is satisfied.
// A yardstick, unless it is nil, takes turns with k if there is room for both.
func (r *Rig) Time(ctx context.Context, k, yardstick *runtime.Kernel, enough func(Timing) bool) (t Timing, err error) {
	var calls []*runtime.Call
	for _, kernel := range []*runtime.Kernel{k, yardstick} {
		if kernel == nil {
			continue
		}
		call, err := kernel.Bind(r.data.fields, r.data.values)
		if err != nil {
			return t, err
		}
		defer call.Close()
		calls = append(calls, call)
	}
	if err = r.check(ctx, calls[0]); err == nil && yardstick != nil {
		if _, err = r.data.time(ctx, calls[1]); errors.Is(err, driver.ErrOutOfMemory) {
			calls, err = calls[:1], nil
		}
	}
	for err == nil && len(t.Seconds) < stats.MostRuns && !enough(t) {
		for i, times := range []*[]float64{&t.Seconds, &t.Beside}[:len(calls)] {
			elapsed, failure := r.data.time(ctx, calls[i])
			*times, err = append(*times, elapsed.Seconds()), cmp.Or(err, failure)
		}
	}
	t.Schedule = calls[0].Schedule()
	return t, err
}

func (r *Rig) check(ctx context.Context, call *runtime.Call) error {
	for _, t := range r.results() {
		if r.data.needsRestoring(t.field) {
			continue
		}
		// What an earlier kernel left here would hide the cells that this one skips.
		if err := t.buffer.Tile(t.pattern); err != nil {
			return err
		}
	}
	if _, err := r.data.time(ctx, call); err != nil {
		return err
	}
	for _, t := range r.results() {
		if err := t.buffer.View(func(cells []byte) error { return r.compare(t.field, cells) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rig) compare(f *ir.Field, got []byte) (err error) {
	switch want := r.expected[f].Bytes; {
	case bytes.Equal(got, want):
	case f.Elem.Part() == ir.F32:
		err = compareReals[float32](got, want, r.tolerance)
	case f.Elem.Part() == ir.F64:
		err = compareReals[float64](got, want, r.tolerance)
	default:
		err = errors.New("its integers are not the same")
	}
	if err != nil {
		return fmt.Errorf("%w in field %s: %w", ErrDiffers, f.Name, err)
	}
	return nil
}

func compareReals[T float32 | float64](gotBytes, wantBytes []byte, tolerance float64) error {
	reals := func(b []byte) []T { return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), len(b)/int(unsafe.Sizeof(T(0)))) }
	got, largest, worst := reals(gotBytes), 0.0, 0.0
	for i, w := range reals(wantBytes) {
		g, w := float64(got[i]), float64(w)
		if size := math.Abs(w); size > largest && !math.IsInf(size, 0) {
			largest = size
		}
		if math.IsNaN(g) != math.IsNaN(w) {
			return fmt.Errorf("it holds %v in place of %v", g, w)
		}
		if off := math.Abs(g - w); off > worst {
			worst = off
		}
	}
	if worst > tolerance*largest {
		return fmt.Errorf("a value is off by %.3g, and the largest is %.3g", worst, largest)
	}
	return nil
}

func toleranceOf(k *ir.Kernel) float64 {
	for _, kernel := range k.Reachable() {
		for s := range ir.Statements(kernel.Body) {
			for e := range ir.Walk(ir.ExprsOf(s)...) {
				if e.Type.Part() == ir.F32 {
					return singleTolerance
				}
			}
		}
	}
	return doubleTolerance
}
