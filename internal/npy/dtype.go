package npy

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/stencilc/stencilc/ir"
)

// dtype is a NumPy scalar type: a kind, one of "buifc", and a size in bytes.
type dtype struct {
	kind byte
	size int
}

var dtypes = map[ir.Type]dtype{
	ir.Bool: {'b', 1}, ir.U8: {'u', 1}, ir.I32: {'i', 4}, ir.U32: {'u', 4}, ir.I64: {'i', 8}, ir.U64: {'u', 8},
	ir.F32: {'f', 4}, ir.F64: {'f', 8}, ir.C64: {'c', 8}, ir.C128: {'c', 16},
}

var kindNames = map[byte]string{'u': "uint", 'i': "int", 'f': "float", 'c': "complex"}

var kindSizes = map[byte][]int{'b': {1}, 'u': {1, 2, 4, 8}, 'i': {1, 2, 4, 8}, 'f': {2, 4, 8}, 'c': {8, 16}}

// aliases holds other spellings that numpy.dtype takes, and so a header may. Those of C's long are left
// out, since its size depends on the writer's system.
var aliases = map[string]string{
	"?": "b1", "b": "i1", "h": "i2", "i": "i4", "q": "i8", "B": "u1", "H": "u2", "I": "u4", "Q": "u8",
	"e": "f2", "f": "f4", "d": "f8", "F": "c8", "D": "c16",
	"half": "f2", "single": "f4", "double": "f8", "float": "f8", "complex": "c16",
}

var bigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// parseDtype reads a type such as "<f8", and says whether its bytes are in the other order than ours.
func parseDtype(descr string) (d dtype, swapped bool, err error) {
	for kind, sizes := range kindSizes {
		for _, size := range sizes {
			if named := (dtype{kind, size}); named.String() == descr {
				return named, false, nil
			}
		}
	}
	if code := strings.TrimLeft(descr, "<>|="); code != "" {
		code = cmp.Or(aliases[code], code)
		d.kind = code[0]
		d.size, _ = strconv.Atoi(code[1:])
	}
	if !slices.Contains(kindSizes[d.kind], d.size) {
		return d, false, fmt.Errorf("its cells have type %q; only booleans, integers, and reals or complex numbers up to double precision can be read", descr)
	}
	return d, d.size > 1 && (descr[0] == '>' && !bigEndian || descr[0] == '<' && bigEndian), nil
}

// descr is d as a header spells it, in this machine's byte order.
func (d dtype) descr() string {
	order := '<'
	if d.size == 1 {
		order = '|'
	} else if bigEndian {
		order = '>'
	}
	return fmt.Sprintf("%c%c%d", order, d.kind, d.size)
}

// String is NumPy's name for d.
func (d dtype) String() string {
	if d.kind == 'b' {
		return "bool"
	}
	return kindNames[d.kind] + strconv.Itoa(8*d.size)
}

// part is the type of a complex number's halves, and d itself for any other.
func (d dtype) part() dtype {
	if d.kind == 'c' {
		return dtype{'f', d.size / 2}
	}
	return d
}

// fits is numpy.can_cast(d, to, "safe").
func (d dtype) fits(to dtype) bool {
	switch {
	case d.kind == 'b':
		return true
	case d.kind == to.kind || d.kind == 'f' && to.kind == 'c':
		return d.part().size <= to.part().size
	case d.kind == 'u' && to.kind == 'i':
		return d.size < to.size
	case d.part().kind != 'f' && to.part().kind == 'f':
		return d.size < to.part().size || to.part().size == 8
	}
	return false
}

// tidy puts cells as a file holds them into the form that a kernel expects.
func (d dtype) tidy(cells []byte, swapped bool) {
	switch size := d.part().size; {
	case d.kind == 'b':
		for i, b := range cells {
			cells[i] = min(b, 1)
		}
	case swapped && size == 2:
		for i, words := 0, view[uint16](cells); i < len(words); i++ {
			words[i] = bits.ReverseBytes16(words[i])
		}
	case swapped && size == 4:
		for i, words := 0, view[uint32](cells); i < len(words); i++ {
			words[i] = bits.ReverseBytes32(words[i])
		}
	case swapped && size == 8:
		for i, words := 0, view[uint64](cells); i < len(words); i++ {
			words[i] = bits.ReverseBytes64(words[i])
		}
	}
}

func view[T any](cells []byte) []T {
	var cell T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)/int(unsafe.Sizeof(cell)))
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// convert fills dst with the cells of src, whose type fits to.
func convert(dst []byte, to dtype, src []byte, from dtype) {
	stride := 1
	if to.kind == 'c' && from.kind != 'c' {
		clear(dst)
		stride = 2
	}
	switch to.part() {
	case dtype{'i', 4}, dtype{'u', 4}:
		convertTo(view[int32](dst), stride, src, from)
	case dtype{'i', 8}, dtype{'u', 8}:
		convertTo(view[int64](dst), stride, src, from)
	case dtype{'f', 4}:
		convertTo(view[float32](dst), stride, src, from)
	case dtype{'f', 8}:
		convertTo(view[float64](dst), stride, src, from)
	default:
		copy(dst, src)
	}
}

func convertTo[D number](dst []D, stride int, src []byte, from dtype) {
	switch from.part() {
	case dtype{'b', 1}, dtype{'u', 1}:
		widenBytes(dst, stride, src)
	case dtype{'u', 2}:
		widen(dst, stride, view[uint16](src))
	case dtype{'u', 4}:
		widen(dst, stride, view[uint32](src))
	case dtype{'u', 8}:
		widen(dst, stride, view[uint64](src))
	case dtype{'i', 1}:
		widen(dst, stride, view[int8](src))
	case dtype{'i', 2}:
		widen(dst, stride, view[int16](src))
	case dtype{'i', 4}:
		widen(dst, stride, view[int32](src))
	case dtype{'i', 8}:
		widen(dst, stride, view[int64](src))
	case dtype{'f', 2}:
		for i, h := range view[uint16](src) {
			dst[i*stride] = D(half(h))
		}
	case dtype{'f', 4}:
		widen(dst, stride, view[float32](src))
	case dtype{'f', 8}:
		widen(dst, stride, view[float64](src))
	}
}

func widen[D, S number](dst []D, stride int, src []S) {
	for i, x := range src {
		dst[i*stride] = D(x)
	}
}

// widenBytes is widen for the cells of images. Looking one up is quicker than converting it to a real.
func widenBytes[D number](dst []D, stride int, src []byte) {
	var table [256]D
	if stride == 1 && len(src) > len(table) {
		for b := range table {
			table[b] = D(b)
		}
		for ; len(src) >= 8; dst, src = dst[8:], src[8:] { // Go does not unroll
			d, s := (*[8]D)(dst), (*[8]byte)(src)
			d[0], d[1], d[2], d[3] = table[s[0]], table[s[1]], table[s[2]], table[s[3]]
			d[4], d[5], d[6], d[7] = table[s[4]], table[s[5]], table[s[6]], table[s[7]]
		}
	}
	widen(dst, stride, src)
}

// half decodes an IEEE binary16 number, by moving its bits to those of a float32 and correcting the bias.
func half(h uint16) float32 {
	const exponent = 0x7c00
	moved := uint32(h&0x8000)<<16 | uint32(h&0x7fff)<<13
	if h&exponent == exponent {
		return math.Float32frombits(moved | 0xff<<23)
	}
	return math.Float32frombits(moved) * 0x1p112
}
