package fft

import (
	"cmp"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

// tables keeps the buffers of a transform, and the first error in making one.
type tables struct {
	device  *stencilc.Device
	buffers []interface{ Close() }
	err     error
}

// upload returns a buffer that starts with cells, and goes on with zeros.
func upload[C stencilc.Cell](t *tables, cells []C, shape ...int) *stencilc.Buffer[C] {
	buffer, err := stencilc.NewBuffer[C](t.device, shape...)
	if err == nil {
		t.buffers = append(t.buffers, buffer)
		err = buffer.WriteAt(cells, 0)
	}
	t.err = cmp.Or(t.err, err)
	return buffer
}

func reshape[C stencilc.Cell](t *tables, buffer *stencilc.Buffer[C], shape ...int) (view *stencilc.Buffer[C]) {
	if t.err == nil {
		view, t.err = buffer.Reshape(shape...)
	}
	return view
}

// complexes returns a buffer of values in the transform's precision.
func (t *Transform[T]) complexes(values []complex128) *stencilc.Buffer[T] {
	cells := make([]T, len(values))
	for i, v := range values {
		cells[i] = T(v)
	}
	return upload(t.tables, cells, len(cells))
}

// reals is the same for real values.
func (t *Transform[T]) reals(values []float64) any {
	if !precision.Single[T]() {
		return upload(t.tables, values, len(values))
	}
	return upload(t.tables, lists.As[float32](values), len(values))
}

// scales gives the factors of each axis as arguments.
func (t *Transform[T]) scales() stencilc.Args {
	return stencilc.Args{"sz": t.reals(t.axes[0].Scale), "sy": t.reals(t.axes[1].Scale), "sx": t.reals(t.axes[2].Scale)}
}
