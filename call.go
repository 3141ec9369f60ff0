package stencilc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Kernel is a kernel that has been compiled for a device. It takes any sizes and scalars.
type Kernel struct{ kernel *runtime.Kernel }

// Args gives a kernel's parameters and sizes by name.
//
// A field is a [Buffer], a slice in row-major order, or a slice with its shape from [Shaped]. One that is
// left out starts as zeros, unless the kernel only reads it. A scalar is any Go number or bool that fits
// its type. A size is an integer, and is needed only where the fields do not determine it.
type Args map[string]any

// Bind checks args and returns a call that uses them. Slices are not copied: each run reads and writes them.
func (k *Kernel) Bind(args Args) (*Call, error) {
	b := binding{
		kernel: k.kernel.Plan.Kernel,
		fields: map[string]runtime.Field{},
		Values: runtime.Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}},
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if err := b.add(name, args[name]); err != nil {
			return nil, err
		}
	}
	call, err := k.kernel.Bind(b.fields, b.Values)
	if err != nil {
		return nil, err
	}
	return &Call{call}, nil
}

// Run binds args, runs the kernel once and closes the call.
func (k *Kernel) Run(ctx context.Context, args Args) error {
	call, err := k.Bind(args)
	if err != nil {
		return err
	}
	defer call.Close()
	return call.Run(ctx)
}

// Close frees the kernel and its calls.
func (k *Kernel) Close() { k.kernel.Close() }

// Call is a kernel with its arguments. It keeps its second buffers from one run to the next.
type Call struct{ call *runtime.Call }

// Run runs the kernel and waits for it. The end of ctx stops it between sweeps.
// After an error, the fields that the kernel writes may hold anything.
func (c *Call) Run(ctx context.Context) error { return c.call.Run(ctx) }

// Queue runs work, and waits once for the GPU at its end. A [Call.Run] that is given work's context may
// return before its kernel has finished, which saves several microseconds for each. Later calls and copies
// still see its results, and it still reports its own faults. Queues may be nested, and change nothing on a CPU.
func Queue(ctx context.Context, work func(context.Context) error) error {
	return driver.Queue(ctx, work)
}

// Set changes a scalar for the runs that follow.
func (c *Call) Set(name string, value any) error {
	source := c.call.Kernel.Plan.Kernel
	place, err := runtime.Lookup(source, runtime.ScalarKind, name)
	if err != nil {
		return err
	}
	converted, err := scalar(source.Params[place].Scalar, value)
	if err != nil {
		return err
	}
	return c.call.Set(place, converted)
}

// Progress tells another goroutine how far the outermost repeat of a run has come. The total is 0 if it is unknown.
func (c *Call) Progress() (done, total int64) { return c.call.Progress() }

// Schedule is the schedule that runs for these arguments.
func (c *Call) Schedule() string { return c.call.Schedule() }

// Close frees the call's own memory. The buffers that it was given stay open.
func (c *Call) Close() { c.call.Close() }

// binding sorts arguments by kind.
type binding struct {
	kernel *ir.Kernel
	fields map[string]runtime.Field
	runtime.Values
}

func (b *binding) add(name string, arg any) (err error) {
	k := b.kernel
	switch kind := runtime.KindOf(k, name); kind {
	case runtime.FieldKind:
		b.fields[name], err = field(name, arg)
	case runtime.ScalarKind:
		place, _ := runtime.Lookup(k, kind, name)
		b.Scalars[name], err = scalar(k.Params[place].Scalar, arg)
	case runtime.SizeKind:
		var size ir.Value
		size, err = scalar(&ir.Var{Name: name, Type: ir.I64}, arg)
		b.Sizes[name] = size.Int
	default:
		known := slices.Concat(runtime.Names(k, runtime.FieldKind), runtime.Names(k, runtime.ScalarKind), runtime.Names(k, runtime.SizeKind))
		err = fmt.Errorf("kernel %s has no parameter or size %s%s", k.Name, name, suggest.Hint(name, known))
	}
	return err
}

func scalar(param *ir.Var, arg any) (value ir.Value, err error) {
	switch t, v := param.Type, reflect.ValueOf(arg); {
	case v.Kind() == reflect.Bool && t == ir.Bool:
		value = ir.Truth(v.Bool()).Value
	case v.CanInt():
		value, err = runtime.Integer(t, v.Int())
	case v.CanUint() && t == ir.U64:
		value.Int = int64(v.Uint())
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		value, err = runtime.Integer(t, int64(v.Uint()))
	case v.CanFloat():
		value, err = runtime.Complex(t, complex(v.Float(), 0))
	case v.CanComplex():
		value, err = runtime.Complex(t, v.Complex())
	default:
		err = errors.New("it does not convert")
	}
	if err != nil {
		return ir.Value{}, fmt.Errorf("%s is %s and cannot be the %T %.40v: %w", param.Name, param.Type, arg, fmt.Sprint(arg), err)
	}
	return value, nil
}
