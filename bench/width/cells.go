package main

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/ir"
)

// cellType makes fields of one of the language's types, with 1 in each cell.
type cellType struct {
	// name is Go's, and NumPy's too.
	name   string
	slice  func(cells int) any
	bytes  func(cells int) []byte
	buffer func(device *stencilc.Device, cells int, shape []int) (any, error)
}

var cellTypes = map[ir.Type]cellType{
	ir.F32: filledWith[float32](1), ir.F64: filledWith[float64](1), ir.C64: filledWith[complex64](1), ir.C128: filledWith[complex128](1),
	ir.U8: filledWith[uint8](1), ir.I32: filledWith[int32](1), ir.I64: filledWith[int64](1),
}

func filledWith[T stencilc.Cell](one T) cellType {
	ones := func(cells int) []T { return slices.Repeat([]T{one}, cells) }
	return cellType{
		name:  fmt.Sprintf("%T", one),
		slice: func(cells int) any { return ones(cells) },
		bytes: func(cells int) []byte {
			return slices.Repeat(unsafe.Slice((*byte)(unsafe.Pointer(&one)), unsafe.Sizeof(one)), cells)
		},
		buffer: func(device *stencilc.Device, cells int, shape []int) (any, error) {
			buffer, err := stencilc.NewBuffer[T](device, shape...)
			if err != nil {
				return nil, err
			}
			return buffer, buffer.Write(ones(cells))
		},
	}
}
