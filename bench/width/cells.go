package main

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/ir"
)

// cellType makes fields of one of the language's types, with 0.5 in each cell, or 1 in each integer.
type cellType struct {
	// name is Go's, and NumPy's too.
	name string
	// value is that of each cell, as any language spells it.
	value  string
	slice  func(cells int) any
	bytes  func(cells int) []byte
	buffer func(device *stencilc.Device, cells int, shape []int) (any, error)
}

var cellTypes = map[ir.Type]cellType{
	ir.F32: filledWith[float32](0.5), ir.F64: filledWith[float64](0.5), ir.C64: filledWith[complex64](0.5), ir.C128: filledWith[complex128](0.5),
	ir.U8: filledWith[uint8](1), ir.I32: filledWith[int32](1), ir.I64: filledWith[int64](1),
}

func filledWith[T stencilc.Cell](value T) cellType {
	filled := func(cells int) []T { return slices.Repeat([]T{value}, cells) }
	return cellType{
		name:  fmt.Sprintf("%T", value),
		value: strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(value), "("), "+0i)"),
		slice: func(cells int) any { return filled(cells) },
		bytes: func(cells int) []byte {
			return slices.Repeat(unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)), cells)
		},
		buffer: func(device *stencilc.Device, cells int, shape []int) (any, error) {
			buffer, err := stencilc.NewBuffer[T](device, shape...)
			if err != nil {
				return nil, err
			}
			return buffer, buffer.Write(filled(cells))
		},
	}
}
