package ir

import (
	"math"
	"math/cmplx"
)

// The real and complex operations are computed in double precision. [FunctionOf] rounds the result.

var realFunctions = map[Op]Function{
	OpNeg: func(a, _ Value) Value { return Value{Re: -a.Re} },
	OpAdd: func(a, b Value) Value { return Value{Re: a.Re + b.Re} },
	OpSub: func(a, b Value) Value { return Value{Re: a.Re - b.Re} },
	OpMul: func(a, b Value) Value { return Value{Re: a.Re * b.Re} },
	OpQuo: func(a, b Value) Value { return Value{Re: a.Re / b.Re} },
	OpMin: func(a, b Value) Value { return Value{Re: min(a.Re, b.Re)} },
	OpMax: func(a, b Value) Value { return Value{Re: max(a.Re, b.Re)} },

	OpPow: ofReals(pow), OpAtan2: ofReals(math.Atan2), OpHypot: ofReals(math.Hypot), OpCopysign: ofReals(math.Copysign),

	OpAbs: ofReal(math.Abs), OpFloor: ofReal(math.Floor), OpCeil: ofReal(math.Ceil), OpRound: ofReal(math.RoundToEven),
	OpSqrt: ofReal(math.Sqrt), OpExp: ofReal(math.Exp), OpExpm1: ofReal(math.Expm1),
	OpLog: ofReal(log), OpLog1p: ofReal(math.Log1p),
	OpSin: ofReal(math.Sin), OpCos: ofReal(math.Cos), OpTan: ofReal(math.Tan), OpAtan: ofReal(math.Atan),
	OpSinh: ofReal(sinh), OpCosh: ofReal(cosh), OpTanh: ofReal(math.Tanh),
	OpErf: ofReal(math.Erf), OpJ0: ofReal(math.J0),
	// math.J1 loses the sign of a tiny argument.
	OpJ1:   ofReal(func(x float64) float64 { return math.Copysign(1, x) * math.J1(math.Abs(x)) }),
	OpSinc: ofReal(func(x float64) float64 { return sinc(x, math.Sin) }),

	// math.Asin and math.Acos lose digits near ±1.
	OpAsin: ofReal(func(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }),
	OpAcos: ofReal(func(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }),

	OpCplx: func(a, b Value) Value { return Value{Re: a.Re, Im: b.Re} },
	OpCis:  func(a, _ Value) Value { return Value{Re: math.Cos(a.Re), Im: math.Sin(a.Re)} },
	OpRe:   realPart, OpIm: imaginaryPart, OpConj: first,
}

var complexFunctions = map[Op]Function{
	OpNeg: func(a, _ Value) Value { return valueOf(-a.complex()) },
	OpAdd: func(a, b Value) Value { return valueOf(a.complex() + b.complex()) },
	OpSub: func(a, b Value) Value { return valueOf(a.complex() - b.complex()) },
	OpMul: func(a, b Value) Value { return valueOf(a.complex() * b.complex()) },
	OpQuo: func(a, b Value) Value { return valueOf(a.complex() / b.complex()) },
	OpPow: func(a, b Value) Value { return valueOf(complexPower(a.complex(), b.complex())) },
	OpAbs: func(a, _ Value) Value { return Value{Re: math.Hypot(a.Re, a.Im)} },

	OpRound: func(a, _ Value) Value { return Value{Re: math.RoundToEven(a.Re), Im: math.RoundToEven(a.Im)} },

	OpSqrt: ofComplex(cmplx.Sqrt), OpExp: ofComplex(cmplx.Exp), OpExpm1: ofComplex(complexExpm1),
	OpLog: ofComplex(complexLog), OpLog1p: ofComplex(func(z complex128) complex128 { return complexLog(complex(1+real(z), imag(z))) }),
	OpSin: ofComplex(cmplx.Sin), OpCos: ofComplex(cmplx.Cos), OpTan: ofComplex(cmplx.Tan),
	OpAsin: ofComplex(cmplx.Asin), OpAcos: ofComplex(cmplx.Acos), OpAtan: ofComplex(complexAtan),
	OpSinh: ofComplex(cmplx.Sinh), OpCosh: ofComplex(cmplx.Cosh), OpTanh: ofComplex(complexTanh),
	OpSinc: ofComplex(func(z complex128) complex128 { return sinc(z, cmplx.Sin) }),

	OpRe: realPart, OpIm: imaginaryPart, OpConj: ofComplex(cmplx.Conj),
}

func (v Value) complex() complex128 { return complex(v.Re, v.Im) }

func valueOf(z complex128) Value { return Value{Re: real(z), Im: imag(z)} }

func realPart(a, _ Value) Value { return Value{Re: a.Re} }

func imaginaryPart(a, _ Value) Value { return Value{Re: a.Im} }

func ofReal(f func(float64) float64) Function {
	return func(a, _ Value) Value { return Value{Re: f(a.Re)} }
}

func ofReals(f func(x, y float64) float64) Function {
	return func(a, b Value) Value { return Value{Re: f(a.Re, b.Re)} }
}

func ofComplex(f func(complex128) complex128) Function {
	return func(a, _ Value) Value { return valueOf(f(a.complex())) }
}

// On amd64, math.Log and math.Pow are wrong for subnormal numbers. Multiplying by lift makes those normal.
const (
	smallestNormal = 0x1p-1022
	lift           = 0x1p64
)

func log(x float64) float64 {
	if x < smallestNormal {
		return math.Log(x*lift) - math.Log(lift)
	}
	return math.Log(x)
}

func pow(x, y float64) float64 {
	if 0 < x && x < smallestNormal && math.Abs(y) < 2 {
		return math.Pow(x*lift, y) / math.Pow(lift, y)
	}
	return math.Pow(x, y)
}

// Past lastExp, exp overflows while cosh and sinh, which are half of it, may not.
const lastExp = 709

func cosh(x float64) float64 {
	if x = math.Abs(x); x > lastExp {
		root := math.Exp(x / 2)
		return root / 2 * root
	}
	return math.Cosh(x)
}

func sinh(x float64) float64 {
	if math.Abs(x) > lastExp {
		return math.Copysign(cosh(x), x)
	}
	return math.Sinh(x)
}

func sinc[T float64 | complex128](x T, sin func(T) T) T {
	if x == 0 {
		return 1
	}
	return sin(x) / x
}

// wholePower raises a real or complex base of type t to an I64 exponent.
func wholePower(t Type) Function {
	if t.IsComplex() {
		return func(a, n Value) Value { return valueOf(complexWholePower(a.complex(), n.Int)) }
	}
	return func(a, n Value) Value { return Value{Re: math.Pow(a.Re, float64(n.Int))} }
}

func complexWholePower(z complex128, n int64) complex128 {
	if n < 0 {
		return 1 / power(z, uint64(-n))
	}
	return power(z, uint64(n))
}

func complexPower(z, w complex128) complex128 {
	switch {
	case w == 0:
		return 1
	case z == 0 && real(w) > 0:
		return 0
	case z == 0:
		return cmplx.NaN()
	}
	return cmplx.Exp(w * complexLog(z))
}

func complexLog(z complex128) complex128 { return complex(log(cmplx.Abs(z)), cmplx.Phase(z)) }

// complexAtan takes the side of a branch cut from the sign of zero, which cmplx.Atan ignores.
func complexAtan(z complex128) complex128 {
	w := cmplx.Atan(z)
	return complex(math.Copysign(real(w), real(z)), imag(w))
}

func complexExpm1(z complex128) complex128 {
	x, y := real(z), imag(z)
	half := math.Sin(y / 2)
	return complex(math.Expm1(x)*math.Cos(y)-2*half*half, math.Exp(x)*math.Sin(y))
}

// complexTanh is ±1 to within rounding long before the cosh in cmplx.Tanh overflows.
func complexTanh(z complex128) complex128 {
	return cmplx.Tanh(complex(max(-300, min(real(z), 300)), imag(z)))
}
