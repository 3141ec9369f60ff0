package interp

import (
	"encoding/binary"
	"math"

	"github.com/stencilc/stencilc/ir"
)

// cells is a run of values of one type, laid out as compiled code lays them out.
type cells struct {
	elem  ir.Type
	bytes []byte
}

var native = binary.NativeEndian

func (c *cells) get(i int64) ir.Value {
	switch c.elem {
	case ir.F64:
		return ir.Value{Re: c.f64(i)}
	case ir.F32:
		return ir.Value{Re: c.f32(i)}
	case ir.C128:
		return ir.Value{Re: c.f64(2 * i), Im: c.f64(2*i + 1)}
	case ir.C64:
		return ir.Value{Re: c.f32(2 * i), Im: c.f32(2*i + 1)}
	case ir.I64, ir.U64:
		return ir.Value{Int: int64(native.Uint64(c.bytes[8*i:]))}
	case ir.I32:
		return ir.Value{Int: int64(int32(native.Uint32(c.bytes[4*i:])))}
	case ir.U32:
		return ir.Value{Int: int64(native.Uint32(c.bytes[4*i:]))}
	case ir.U8:
		return ir.Value{Int: int64(c.bytes[i])}
	default:
		return ir.Value{Int: int64(min(c.bytes[i], 1))}
	}
}

// set rounds or wraps v to the cells' type.
func (c *cells) set(i int64, v ir.Value) {
	switch c.elem {
	case ir.F64:
		c.setF64(i, v.Re)
	case ir.F32:
		c.setF32(i, v.Re)
	case ir.C128:
		c.setF64(2*i, v.Re)
		c.setF64(2*i+1, v.Im)
	case ir.C64:
		c.setF32(2*i, v.Re)
		c.setF32(2*i+1, v.Im)
	case ir.I64, ir.U64:
		native.PutUint64(c.bytes[8*i:], uint64(v.Int))
	case ir.I32, ir.U32:
		native.PutUint32(c.bytes[4*i:], uint32(v.Int))
	case ir.U8:
		c.bytes[i] = byte(v.Int)
	default:
		c.bytes[i] = byte(min(v.Int, 1))
	}
}

func (c *cells) add(i int64, v ir.Value) {
	old := c.get(i)
	c.set(i, ir.Value{Int: old.Int + v.Int, Re: old.Re + v.Re, Im: old.Im + v.Im})
}

func (c *cells) f64(i int64) float64 { return math.Float64frombits(native.Uint64(c.bytes[8*i:])) }

func (c *cells) f32(i int64) float64 {
	return float64(math.Float32frombits(native.Uint32(c.bytes[4*i:])))
}

func (c *cells) setF64(i int64, x float64) { native.PutUint64(c.bytes[8*i:], math.Float64bits(x)) }

func (c *cells) setF32(i int64, x float64) {
	native.PutUint32(c.bytes[4*i:], math.Float32bits(float32(x)))
}
