package runtime

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/host"
)

// Field is the argument for a field: a [*Buffer], or a [Slice].
type Field interface {
	describe() (ir.Type, Shape)
}

// Slice is cells in Go's memory. A device with memory of its own copies them before and after each run.
type Slice struct {
	Elem  ir.Type
	Cells []byte
	// Extents, if nil, follow from the number of cells and the kernel's other arguments.
	Extents []int64
}

func (s Slice) describe() (ir.Type, Shape) {
	if s.Extents == nil {
		return s.Elem, Shape{Extents: []int64{int64(len(s.Cells) / s.Elem.Size())}, Flat: true}
	}
	return s.Elem, Shape{Extents: s.Extents}
}

// Buffer is a row-major array that stays on a device.
type Buffer struct {
	resource
	device  *Device
	memory  driver.Memory
	elem    ir.Type
	extents []int64
	bytes   int64
}

// NewBuffer returns a buffer of zeros.
func (d *Device) NewBuffer(elem ir.Type, extents []int64) (*Buffer, error) {
	if d.closed.Load() {
		return nil, fmt.Errorf("device %s: %w", d.Info().Name, ErrClosed)
	}
	bytes, err := arrayBytes(elem, extents)
	if err != nil {
		return nil, err
	}
	memory, err := d.driver.Alloc(bytes)
	if err != nil {
		return nil, err
	}
	b := &Buffer{device: d, memory: memory, elem: elem, extents: slices.Clone(extents), bytes: bytes}
	d.own(&b.resource, memory.Free)
	return b, nil
}

// Borrow returns a flat buffer whose cells are those of a slice, or nil if the device has memory of its own.
func (d *Device) Borrow(elem ir.Type, cells []byte) *Buffer {
	if !d.sharesMemory() {
		return nil
	}
	bytes := int64(len(cells))
	b := &Buffer{device: d, memory: &host.Memory{Bytes: cells}, elem: elem, extents: []int64{bytes / int64(elem.Size())}, bytes: bytes}
	d.own(&b.resource, nil)
	return b
}

// Reshape returns a buffer that has the same bytes under another type and shape. Closing it frees nothing, and it is closed with b.
func (b *Buffer) Reshape(elem ir.Type, extents []int64) (*Buffer, error) {
	bytes, err := arrayBytes(elem, extents)
	if err = errors.Join(err, b.check(0, 0)); err != nil {
		return nil, err
	}
	if bytes != b.bytes {
		return nil, fmt.Errorf("a buffer of shape %s cannot take the shape %s", npy.FormatShape(b.extents), npy.FormatShape(extents))
	}
	view := &Buffer{device: b.device, memory: b.memory, elem: elem, extents: slices.Clone(extents), bytes: bytes}
	b.own(&view.resource, nil)
	return view, nil
}

func arrayBytes(elem ir.Type, extents []int64) (int64, error) {
	if slices.ContainsFunc(extents, func(n int64) bool { return n < 0 }) {
		return 0, fmt.Errorf("the shape %s has a negative extent", npy.FormatShape(extents))
	}
	bytes, fits := driver.Bytes(elem, extents)
	if !fits {
		return 0, fmt.Errorf("%w: no machine has room for the shape %s", driver.ErrOutOfMemory, npy.FormatShape(extents))
	}
	return bytes, nil
}

func (b *Buffer) describe() (ir.Type, Shape) { return b.elem, Shape{Extents: b.extents} }

// Elem is the type of the cells.
func (b *Buffer) Elem() ir.Type { return b.elem }

// Extents is the buffer's shape.
func (b *Buffer) Extents() []int64 { return slices.Clone(b.extents) }

// Bytes is the size of all the cells.
func (b *Buffer) Bytes() int64 { return b.bytes }

// check fails unless b is open and holds the given run of bytes.
func (b *Buffer) check(offset, bytes int64) error {
	if b.closed.Load() {
		return fmt.Errorf("buffer: %w", ErrClosed)
	}
	if offset < 0 || bytes < 0 || bytes > b.bytes-offset {
		return fmt.Errorf("%d bytes from offset %d are not inside a buffer of %d", bytes, offset, b.bytes)
	}
	return nil
}

// Write copies src to the bytes of b from offset.
func (b *Buffer) Write(offset int64, src []byte) error {
	if err := b.check(offset, int64(len(src))); err != nil {
		return err
	}
	return b.device.write(b.memory, offset, src)
}

// Read fills dst with the bytes of b from offset.
func (b *Buffer) Read(offset int64, dst []byte) error {
	if err := b.check(offset, int64(len(dst))); err != nil {
		return err
	}
	return b.device.read(b.memory, offset, dst)
}

// Tile fills b with copies of pattern, another buffer of its device. The last copy may be cut short.
func (b *Buffer) Tile(pattern *Buffer) error {
	if overlap(pattern, b) || pattern.device != b.device || pattern.bytes == 0 && b.bytes > 0 {
		return errors.New("a pattern must be another buffer of the same device, and not be empty")
	}
	filled := min(pattern.bytes, b.bytes)
	err := errors.Join(b.check(0, 0), pattern.check(0, 0))
	if err == nil {
		err = b.memory.Copy(0, pattern.memory, filled)
	}
	for ; filled < b.bytes && err == nil; filled *= 2 {
		err = b.memory.Copy(filled, b.memory, min(filled, b.bytes-filled))
	}
	return err
}

// Fill has produce write all the cells, in place if the device shares this process's memory.
func (b *Buffer) Fill(produce func(cells []byte) error) error {
	return b.stage(func(cells []byte, isCopy bool) error {
		if err := produce(cells); err != nil || !isCopy {
			return err
		}
		return b.device.write(b.memory, 0, cells)
	})
}

// View has consume read all the cells, in place if the device shares this process's memory.
func (b *Buffer) View(consume func(cells []byte) error) error {
	return b.stage(func(cells []byte, isCopy bool) error {
		if isCopy {
			if err := b.device.read(b.memory, 0, cells); err != nil {
				return err
			}
		}
		return consume(cells)
	})
}

func (b *Buffer) stage(use func(cells []byte, isCopy bool) error) error {
	if err := b.check(0, 0); err != nil {
		return err
	}
	if memory, ok := b.memory.(*host.Memory); ok {
		return use(memory.Bytes, false)
	}
	staging, err := host.Alloc(b.bytes)
	if err != nil {
		return err
	}
	defer staging.Free()
	return use(staging.(*host.Memory).Bytes, true)
}

// overlap reports whether two fields share a cell.
func overlap(a, b Field) bool {
	s, t := hostBytes(a), hostBytes(b)
	if s == nil || t == nil {
		x, isBuffer := a.(*Buffer)
		y, alsoBuffer := b.(*Buffer)
		return isBuffer && alsoBuffer && x.memory == y.memory && x.bytes > 0
	}
	p, q := uintptr(unsafe.Pointer(unsafe.SliceData(s))), uintptr(unsafe.Pointer(unsafe.SliceData(t)))
	return max(p, q) < min(p+uintptr(len(s)), q+uintptr(len(t)))
}

// Overlaps reports whether two buffers share a cell.
func (b *Buffer) Overlaps(other *Buffer) bool { return overlap(b, other) }

// hostBytes gives a field's cells if they are in this process's memory.
func hostBytes(f Field) []byte {
	if s, ok := f.(Slice); ok {
		return s.Cells
	}
	if memory, ok := f.(*Buffer).memory.(*host.Memory); ok {
		return memory.Bytes
	}
	return nil
}
