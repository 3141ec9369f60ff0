package stencilc

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// Cell is a Go type that matches one of the language's.
type Cell interface {
	~float32 | ~float64 | ~complex64 | ~complex128 | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64 | ~bool
}

var cellTypes = map[reflect.Kind]ir.Type{
	reflect.Float32: ir.F32, reflect.Float64: ir.F64, reflect.Complex64: ir.C64, reflect.Complex128: ir.C128,
	reflect.Int32: ir.I32, reflect.Int64: ir.I64, reflect.Uint8: ir.U8, reflect.Uint32: ir.U32, reflect.Uint64: ir.U64,
	reflect.Bool: ir.Bool,
}

// Array is a slice with a shape.
type Array struct{ slice runtime.Slice }

// Shaped gives row-major cells a shape, so that the kernel's sizes can follow from it.
func Shaped[T Cell](cells []T, shape ...int) Array {
	return Array{runtime.Slice{Elem: typeOf[T](), Cells: bytesOf(cells), Extents: lists.As[int64](shape)}}
}

// Buffer is a row-major array that stays on its device between calls. On a CPU it is aligned and
// placed for speed, which a slice may not be.
type Buffer[T Cell] struct{ buffer *runtime.Buffer }

// NewBuffer returns a buffer of zeros.
func NewBuffer[T Cell](d *Device, shape ...int) (*Buffer[T], error) {
	buffer, err := d.device.NewBuffer(typeOf[T](), lists.As[int64](shape))
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{buffer}, nil
}

// Reshape returns a buffer that has the same cells under another shape. Closing it frees nothing, and it is closed with b.
func (b *Buffer[T]) Reshape(shape ...int) (*Buffer[T], error) { return Reinterpret[T](b, shape...) }

// Reinterpret is [Buffer.Reshape] with another type of cell. It gives the parts of complex numbers as reals, for instance.
func Reinterpret[U, T Cell](b *Buffer[T], shape ...int) (*Buffer[U], error) {
	view, err := b.buffer.Reshape(typeOf[U](), lists.As[int64](shape))
	if err != nil {
		return nil, err
	}
	return &Buffer[U]{view}, nil
}

// Borrow returns a flat buffer that is the slice itself, with no copy. It reports false on a device with memory of its own.
func Borrow[T Cell](d *Device, cells []T) (*Buffer[T], bool) {
	if buffer := d.device.Borrow(typeOf[T](), bytesOf(cells)); buffer != nil {
		return &Buffer[T]{buffer}, true
	}
	return nil, false
}

// Overlaps reports whether two buffers share a cell.
func (b *Buffer[T]) Overlaps(other *Buffer[T]) bool { return b.buffer.Overlaps(other.buffer) }

// Len is the number of cells.
func (b *Buffer[T]) Len() int { return int(b.buffer.Bytes()) / b.buffer.Elem().Size() }

// Write copies all the cells from src.
func (b *Buffer[T]) Write(src []T) error { return b.transfer(b.buffer.Write, src) }

// WriteAt copies src to the cells from first on, counted in row-major order.
func (b *Buffer[T]) WriteAt(src []T, first int) error {
	if first < 0 || len(src) > b.Len()-first {
		return fmt.Errorf("%d cells from cell %d on do not fit in a buffer of %d", len(src), first, b.Len())
	}
	return b.buffer.Write(int64(first*b.buffer.Elem().Size()), bytesOf(src))
}

// Read copies all the cells to dst.
func (b *Buffer[T]) Read(dst []T) error { return b.transfer(b.buffer.Read, dst) }

func (b *Buffer[T]) transfer(move func(offset int64, cells []byte) error, cells []T) error {
	if len(cells) != b.Len() {
		return fmt.Errorf("the slice has %d cells, but the buffer has %d", len(cells), b.Len())
	}
	return move(0, bytesOf(cells))
}

// Close frees the buffer.
func (b *Buffer[T]) Close() { b.buffer.Close() }

func (b *Buffer[T]) untyped() *runtime.Buffer {
	if b == nil {
		return nil
	}
	return b.buffer
}

// field returns the argument for the named field.
func field(name string, arg any) (runtime.Field, error) {
	if array, ok := arg.(Array); ok {
		return array.slice, nil
	}
	if b, ok := arg.(interface{ untyped() *runtime.Buffer }); ok && b.untyped() != nil {
		return b.untyped(), nil
	}
	v := reflect.ValueOf(arg)
	if v.Kind() != reflect.Slice || cellTypes[v.Type().Elem().Kind()] == ir.Void {
		return nil, fmt.Errorf("field %s takes an open *Buffer or a flat slice of its cells' exact type, not this %T", name, arg)
	}
	elem := cellTypes[v.Type().Elem().Kind()]
	return runtime.Slice{Elem: elem, Cells: unsafe.Slice((*byte)(v.UnsafePointer()), v.Len()*elem.Size())}, nil
}

func typeOf[T Cell]() ir.Type { return cellTypes[reflect.TypeFor[T]().Kind()] }

func bytesOf[T Cell](cells []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)*typeOf[T]().Size())
}
