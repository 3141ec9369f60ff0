package ir

import (
	"encoding/binary"
	"math"
)

// Cells is a run of values of one type, laid out as compiled code lays them out.
type Cells struct {
	Elem  Type
	Bytes []byte
}

var nativeOrder = binary.NativeEndian

// Len is the number of cells.
func (c *Cells) Len() int64 { return int64(len(c.Bytes) / c.Elem.Size()) }

// Get returns cell i.
func (c *Cells) Get(i int64) Value {
	switch c.Elem {
	case F64:
		return Value{Re: c.f64(i)}
	case F32:
		return Value{Re: c.f32(i)}
	case C128:
		return Value{Re: c.f64(2 * i), Im: c.f64(2*i + 1)}
	case C64:
		return Value{Re: c.f32(2 * i), Im: c.f32(2*i + 1)}
	case I64, U64:
		return Value{Int: int64(nativeOrder.Uint64(c.Bytes[8*i:]))}
	case I32:
		return Value{Int: int64(int32(nativeOrder.Uint32(c.Bytes[4*i:])))}
	case U32:
		return Value{Int: int64(nativeOrder.Uint32(c.Bytes[4*i:]))}
	case U8:
		return Value{Int: int64(c.Bytes[i])}
	default:
		return Value{Int: int64(min(c.Bytes[i], 1))}
	}
}

// Set stores v in cell i, rounded or wrapped to the cells' type.
func (c *Cells) Set(i int64, v Value) {
	switch c.Elem {
	case F64:
		c.setF64(i, v.Re)
	case F32:
		c.setF32(i, v.Re)
	case C128:
		c.setF64(2*i, v.Re)
		c.setF64(2*i+1, v.Im)
	case C64:
		c.setF32(2*i, v.Re)
		c.setF32(2*i+1, v.Im)
	case I64, U64:
		nativeOrder.PutUint64(c.Bytes[8*i:], uint64(v.Int))
	case I32, U32:
		nativeOrder.PutUint32(c.Bytes[4*i:], uint32(v.Int))
	case U8:
		c.Bytes[i] = byte(v.Int)
	default:
		c.Bytes[i] = byte(min(v.Int, 1))
	}
}

func (c *Cells) f64(i int64) float64 { return math.Float64frombits(nativeOrder.Uint64(c.Bytes[8*i:])) }

func (c *Cells) f32(i int64) float64 {
	return float64(math.Float32frombits(nativeOrder.Uint32(c.Bytes[4*i:])))
}

func (c *Cells) setF64(i int64, x float64) { nativeOrder.PutUint64(c.Bytes[8*i:], math.Float64bits(x)) }

func (c *Cells) setF32(i int64, x float64) {
	nativeOrder.PutUint32(c.Bytes[4*i:], math.Float32bits(float32(x)))
}
