package ir

import "math"

// Value is one number. Its type is kept beside it, by whatever holds it.
type Value struct {
	// Int holds Bool as 0 or 1, U64 as its bits, and the other integer types as their value.
	Int int64
	// Re and Im hold real and complex values, already rounded to their type.
	Re, Im float64
}

// Fit wraps or rounds v to a value that type t can hold.
func (v Value) Fit(t Type) Value {
	switch t {
	case U8:
		v.Int = int64(uint8(v.Int))
	case I16:
		v.Int = int64(int16(v.Int))
	case U16:
		v.Int = int64(uint16(v.Int))
	case I32:
		v.Int = int64(int32(v.Int))
	case U32:
		v.Int = int64(uint32(v.Int))
	case F32, C64:
		v.Re, v.Im = float64(float32(v.Re)), float64(float32(v.Im))
	}
	return v
}

// bits identifies v exactly: a NaN equals itself, and the two zeros differ.
func (v Value) bits() [3]uint64 {
	return [3]uint64{uint64(v.Int), math.Float64bits(v.Re), math.Float64bits(v.Im)}
}
