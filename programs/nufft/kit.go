package nufft

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

//go:embed *.stencil
var sources embed.FS

type closer interface{ Close() }

// kit owns kernels and buffers on a device, in the precision of T. It holds its first error, and does nothing after that.
type kit[T Complex] struct {
	device *stencilc.Device
	owned  []closer
	// bytes is the size of its buffers.
	bytes int64
	err   error
}

func (k *kit[T]) own(c closer, err error) {
	if k.fail(err); err == nil {
		k.owned = append(k.owned, c)
	}
}

func (k *kit[T]) fail(err error) { k.err = cmp.Or(k.err, err) }

// do runs f unless something has failed, and holds its error.
func (k *kit[T]) do(f func() error) {
	if k.err == nil {
		k.fail(f())
	}
}

func (k *kit[T]) close() {
	for _, c := range slices.Backward(k.owned) {
		c.Close()
	}
	k.owned, k.err = nil, fmt.Errorf("plan: %w", stencilc.ErrClosed)
}

// consts overrides the constants of a file, each with an integer or a slice of them.
type consts map[string]any

// pending is a kernel that is being compiled. It must be called once, and then waits and hands the kernel to its kit.
type pending func() *stencilc.Kernel

// start compiles a kernel in the background. An empty schedule is the default.
func (k *kit[T]) start(file, kernel, schedule string, c consts) pending {
	if k.err != nil {
		return func() *stencilc.Kernel { return nil }
	}
	o := stencilc.Options{Kernel: kernel, Single: precision.Single[T](), Schedule: schedule, Consts: map[string]string{}}
	for name, value := range c {
		o.Consts[name] = strings.ReplaceAll(fmt.Sprint(value), " ", ", ")
	}
	compile := sync.OnceValues(func() (*stencilc.Kernel, error) { return k.device.Compile(sources, file, o) })
	go func() { _, _ = compile() }() // whose results are kept
	return func() *stencilc.Kernel {
		compiled, err := compile()
		k.own(compiled, err)
		return compiled
	}
}

func (k *kit[T]) compile(file, kernel string, c consts) *stencilc.Kernel {
	return k.start(file, kernel, "", c)()
}

// once runs a kernel that makes a table.
func (k *kit[T]) once(ctx context.Context, file, kernel string, c consts, args stencilc.Args) {
	if compiled := k.compile(file, kernel, c); k.err == nil {
		k.fail(compiled.Run(ctx, args))
	}
}

// allocate returns a buffer of zeros.
func allocate[C stencilc.Cell, T Complex](k *kit[T], shape ...int) *stencilc.Buffer[C] {
	if k.err != nil {
		return nil
	}
	buffer, err := stencilc.NewBuffer[C](k.device, shape...)
	if k.own(buffer, err); err == nil {
		k.bytes += int64(buffer.Len()) * int64(reflect.TypeFor[C]().Size())
	}
	return buffer
}

// upload returns a buffer with a copy of cells.
func upload[C stencilc.Cell, T Complex](k *kit[T], cells []C, shape ...int) *stencilc.Buffer[C] {
	buffer := allocate[C](k, shape...)
	if k.err == nil {
		k.fail(buffer.Write(cells))
	}
	return buffer
}

// borrowPair returns buffers that share the memory of two slices, if the device allows that. The same slice gets the same buffer.
func borrowPair[T Complex](device *stencilc.Device, src, dst []T) (from, to *stencilc.Buffer[T], ok bool) {
	if from, ok = stencilc.Borrow(device, src); !ok || len(src) > 0 && len(src) == len(dst) && &src[0] == &dst[0] {
		return from, from, ok
	}
	to, _ = stencilc.Borrow(device, dst)
	return from, to, true
}

// reals returns a buffer of the type real, with a rounded copy of values.
func (k *kit[T]) reals(values []float64, shape ...int) any {
	if precision.Single[T]() {
		return upload(k, lists.As[float32](values), shape...)
	}
	return upload(k, values, shape...)
}

// emptyReals returns a buffer of zeros of the type real.
func (k *kit[T]) emptyReals(shape ...int) any {
	if precision.Single[T]() {
		return allocate[float32](k, shape...)
	}
	return allocate[float64](k, shape...)
}

// operand is a field that a step is given each time that it runs.
type operand struct {
	name  string
	shape []int
	// parts passes the buffer as reals, which the shape then counts.
	parts bool
}

// step is a kernel with its constant arguments. It keeps its call for as long as it is given the same buffers.
type step[T Complex] struct {
	kernel   *stencilc.Kernel
	args     stencilc.Args
	operands []operand

	bound []*stencilc.Buffer[T]
	call  *stencilc.Call
	views []closer
}

func (k *kit[T]) step(file, kernel string, c consts, args stencilc.Args, operands ...operand) *step[T] {
	return k.stepOf(k.start(file, kernel, "", c), args, operands...)
}

func (k *kit[T]) stepOf(kernel pending, args stencilc.Args, operands ...operand) *step[T] {
	s := &step[T]{kernel: kernel(), args: args, operands: operands}
	k.own(s, nil)
	return s
}

// run takes a buffer for each operand.
func (s *step[T]) run(ctx context.Context, buffers ...*stencilc.Buffer[T]) error {
	if err := s.bind(buffers); err != nil {
		return err
	}
	return s.call.Run(ctx)
}

// runFrom runs a kernel that takes the number of its first coil.
func (s *step[T]) runFrom(ctx context.Context, first int, buffers ...*stencilc.Buffer[T]) error {
	if err := s.bind(buffers); err != nil {
		return err
	}
	if err := s.call.Set("first", first); err != nil {
		return err
	}
	return s.call.Run(ctx)
}

func (s *step[T]) bind(buffers []*stencilc.Buffer[T]) (err error) {
	if s.call != nil && slices.Equal(buffers, s.bound) {
		return nil
	}
	s.Close()
	args := stencilc.Args{}
	maps.Copy(args, s.args)
	for i, o := range s.operands {
		var view closer
		switch {
		case !o.parts:
			view, err = buffers[i].Reshape(o.shape...)
		case precision.Single[T]():
			view, err = stencilc.Reinterpret[float32](buffers[i], o.shape...)
		default:
			view, err = stencilc.Reinterpret[float64](buffers[i], o.shape...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", o.name, err)
		}
		args[o.name], s.views = view, append(s.views, view)
	}
	s.bound = slices.Clone(buffers)
	s.call, err = s.kernel.Bind(args)
	return err
}

// Close lets go of the buffers that the step was last given.
func (s *step[T]) Close() {
	if s.call != nil {
		s.call.Close()
	}
	for _, view := range s.views {
		view.Close()
	}
	s.call, s.views, s.bound = nil, nil, nil
}
