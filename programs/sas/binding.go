package sas

import (
	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
)

// binding is a call of a kernel with the buffers that it uses. Its methods keep the first error in err.
type binding struct {
	device *stencilc.Device
	single bool
	args   stencilc.Args
	call   *stencilc.Call
	err    error

	outputs []Curve
	// fetches bring the outputs to the host, and closes free the buffers.
	fetches []func() error
	closes  []func()
}

// input adds a field of reals, which has one axis unless a shape is given.
func (b *binding) input(name string, cells []float64, shape ...int) {
	if shape == nil {
		shape = []int{len(cells)}
	}
	if b.single {
		upload(b, name, lists.As[float32](cells), shape...)
	} else {
		upload(b, name, cells, shape...)
	}
}

func (b *binding) output(name string, n int) {
	if b.single {
		b.outputs = append(b.outputs, Curve{single: download[float32](b, name, n)})
	} else {
		b.outputs = append(b.outputs, Curve{double: download[float64](b, name, n)})
	}
}

func allocate[T stencilc.Cell](b *binding, name string, shape ...int) (buffer *stencilc.Buffer[T]) {
	if b.err == nil {
		buffer, b.err = stencilc.NewBuffer[T](b.device, shape...)
	}
	if b.err == nil {
		b.args[name], b.closes = buffer, append(b.closes, buffer.Close)
	}
	return buffer
}

func upload[T stencilc.Cell](b *binding, name string, cells []T, shape ...int) {
	if buffer := allocate[T](b, name, shape...); b.err == nil {
		b.err = buffer.Write(cells)
	}
}

// download returns the host's cells for an output. A CPU writes them directly.
func download[T stencilc.Cell](b *binding, name string, n int) []T {
	cells := make([]T, n)
	if target := b.device.Target(); target == stencilc.C || target == stencilc.Interp {
		b.args[name] = cells
		return cells
	}
	buffer := allocate[T](b, name, n)
	b.fetches = append(b.fetches, func() error { return buffer.Read(cells) })
	return cells
}

func (b *binding) release() {
	if b.call != nil {
		b.call.Close()
	}
	for _, free := range b.closes {
		free()
	}
}
