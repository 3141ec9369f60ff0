package runtime

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/host"
	"github.com/stencilc/stencilc/schedule"
)

// Call is a kernel with its arguments, ready to run any number of times.
type Call struct {
	resource
	Kernel *Kernel
	Layout *Layout

	running sync.Mutex
	call    driver.Call
	args    []driver.Arg
	// buffers holds the buffer of each field that has one, and mirrors the slices that are copied to theirs.
	buffers map[string]*Buffer
	used    []*Buffer
	mirrors []mirror
	// fixed holds the scalars that are part of an extent.
	fixed map[*ir.Var]bool
}

type mirror struct {
	buffer *Buffer
	cells  []byte
	// in and out say whether the cells are copied before a run, and after it.
	in, out bool
}

// Bind checks the arguments and returns a call. A field that is not given gets a buffer of zeros,
// unless the kernel only reads it.
func (k *Kernel) Bind(fields map[string]Field, values Values) (*Call, error) {
	if k.closed.Load() {
		return nil, fmt.Errorf("kernel %s: %w", k.Plan.Kernel.Name, ErrClosed)
	}
	source, shapes := k.Plan.Kernel, map[string]Shape{}
	for name, field := range fields {
		_, shapes[name] = field.describe()
	}
	if err := errors.Join(checkNames(source, FieldKind, fields), k.checkFields(fields)); err != nil {
		return nil, err
	}
	layout, err := Resolve(source, shapes, values)
	if err != nil {
		return nil, err
	}
	if k, err = k.forShape(layout); err != nil {
		return nil, err
	}
	c := &Call{Kernel: k, Layout: layout, buffers: map[string]*Buffer{}, fixed: map[*ir.Var]bool{}}
	if err = c.gather(fields); err == nil {
		c.call, err = k.program.Bind(c.args)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	k.own(&c.resource, c.call.Close)
	return c, nil
}

// CheckInputs fails if a field that k only reads is not given.
func CheckInputs[T any](k *ir.Kernel, effects analysis.Effects, given map[string]T) error {
	var lacking []error
	for _, p := range k.Params {
		if _, ok := given[p.Name()]; !ok && effects.Read[p.Field] && !effects.Written[p.Field] {
			lacking = append(lacking, faultf(p.Field.Pos, "kernel %s only reads field %s, so it needs a value (--in %[2]s=FILE.npy)", k.Name, p.Name()))
		}
	}
	return errors.Join(lacking...)
}

func (k *Kernel) checkFields(fields map[string]Field) error {
	params := k.Plan.Kernel.Params
	for i, p := range params {
		field := fields[p.Name()]
		if field == nil || p.Field == nil {
			continue
		}
		if err := k.checkField(p.Field, field); err != nil {
			return fmt.Errorf("field %s: %w", p.Name(), err)
		}
		for _, q := range params[:i] {
			if other := fields[q.Name()]; other != nil && (k.Effects.Written[p.Field] || k.Effects.Written[q.Field]) && overlap(field, other) {
				return fmt.Errorf("fields %s and %s share memory, which they may only if the kernel writes neither", q.Name(), p.Name())
			}
		}
	}
	return CheckInputs(k.Plan.Kernel, k.Effects, fields)
}

func (k *Kernel) checkField(param *ir.Field, field Field) error {
	elem, shape := field.describe()
	if elem != param.Elem {
		return fmt.Errorf("it is declared %s, but its cells are %s", param.Declared(), elem)
	}
	switch field := field.(type) {
	case *Buffer:
		if field.device != k.Device {
			return errors.New("its buffer belongs to another device")
		}
		return field.check(0, 0)
	case Slice:
		bytes, err := arrayBytes(elem, shape.Extents)
		if err == nil && bytes != int64(len(field.Cells)) {
			return fmt.Errorf("its %d cells do not fill the shape %s", len(field.Cells)/elem.Size(), npy.FormatShape(shape.Extents))
		}
		return err
	}
	return nil
}

// gather lists the arguments, and allocates the buffers that the caller has not given.
func (c *Call) gather(fields map[string]Field) error {
	source := c.Kernel.Plan.Kernel
	for _, p := range source.Params {
		if p.Scalar != nil {
			c.args = append(c.args, driver.Arg{Value: c.Layout.Values[p.Scalar]})
			continue
		}
		memory, err := c.memoryFor(p.Field, fields[p.Name()])
		if err != nil {
			return fmt.Errorf("field %s: %w", p.Name(), err)
		}
		c.args = append(c.args, driver.Arg{Memory: memory})
		for e := range ir.Walk(p.Field.Extents()...) {
			c.fixed[e.Var] = true
		}
	}
	for _, size := range source.Sizes {
		c.args = append(c.args, driver.Arg{Value: c.Layout.Values[size]})
	}
	for _, n := range c.Kernel.Plan.Dials {
		c.args = append(c.args, driver.Arg{Value: ir.Value{Int: n}})
	}
	return nil
}

func (c *Call) memoryFor(param *ir.Field, field Field) (driver.Memory, error) {
	slice, isSlice := field.(Slice)
	if isSlice && c.Kernel.Device.sharesMemory() {
		return &host.Memory{Bytes: slice.Cells}, nil
	}
	buffer, given := field.(*Buffer)
	if !given {
		var err error
		if buffer, err = c.Kernel.Device.NewBuffer(param.Elem, c.Layout.Extents[param]); err != nil {
			return nil, err
		}
		c.own(new(resource), buffer.Close)
	}
	if isSlice {
		c.mirrors = append(c.mirrors, mirror{buffer, slice.Cells, !c.Kernel.overwritten()[param], c.Kernel.Effects.Written[param]})
	}
	c.buffers[param.Name], c.used = buffer, append(c.used, buffer)
	return buffer.memory, nil
}

// Buffer returns the buffer of a field that was not given as a [Slice].
func (c *Call) Buffer(field string) *Buffer { return c.buffers[field] }

// Set changes the scalar at a place that [Lookup] gave, for later runs.
func (c *Call) Set(place int, value ir.Value) error {
	c.running.Lock()
	defer c.running.Unlock()
	scalar := c.Kernel.Plan.Kernel.Params[place].Scalar
	if c.fixed[scalar] && value != c.args[place].Value {
		return fmt.Errorf("scalar %s is part of a field's extent, so a new value needs new fields; bind again", scalar.Name)
	}
	c.args[place].Value, c.Layout.Values[scalar] = value, value
	return nil
}

// Run runs the kernel and waits for it. After an error, the fields that it writes may hold anything.
func (c *Call) Run(ctx context.Context) error {
	c.running.Lock()
	defer c.running.Unlock()
	if err := c.ready(ctx); err != nil {
		return err
	}
	for _, m := range c.mirrors {
		if !m.in {
			continue
		}
		if err := m.buffer.Write(0, m.cells); err != nil {
			return err
		}
	}
	if err := c.call.Run(ctx); err != nil {
		return err
	}
	for _, m := range c.mirrors {
		if !m.out {
			continue
		}
		if err := m.buffer.Read(0, m.cells); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) ready(ctx context.Context) error {
	if c.closed.Load() {
		return fmt.Errorf("call of %s: %w", c.Kernel.Plan.Kernel.Name, ErrClosed)
	}
	for _, b := range c.used {
		if err := b.check(0, 0); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Progress tells another goroutine how far the outermost loop of a run has come. The total is 0 if it is unknown.
func (c *Call) Progress() (done, total int64) { return c.call.Progress() }

// Schedule spells the choices that hold for the call's arguments, in a form that can be passed back.
func (c *Call) Schedule() string {
	plan := c.Kernel.Plan
	if plan.Entry == nil {
		return "plain"
	}
	c.running.Lock()
	defer c.running.Unlock()
	values := map[*ir.Var]ir.Value{}
	for param, arg := range driver.EntryArgs(plan, c.args) {
		values[param] = arg.Value
	}
	leaf := func(e *ir.Expr) (ir.Value, error) {
		if value, ok := values[e.Var]; ok {
			return value, nil
		}
		return c.Kernel.Device.Info().Leaf(e)
	}
	return schedule.Spell(plan, leaf)
}
