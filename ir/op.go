package ir

// Op is what an [Expr] computes. Unless its comment says otherwise, an operation's arguments all have the
// type of its result: the front end makes each conversion explicit, and leaves no arithmetic in U8 or Bool.
type Op uint8

// Leaves and memory.
const (
	OpConst  Op = iota // Value
	OpVar              // Var
	OpLoad             // Field at the I64 subscripts Args
	OpLookup           // Table at the I64 subscripts Args

	// Arithmetic. Integers wrap.

	OpNeg
	OpAdd
	OpSub
	OpMul
	OpQuo // real or complex division
	OpPow // the exponent has the base's type or is I64; an integer to a negative power is a fault
	OpDiv // integer division that rounds down; a zero divisor is a fault
	OpMod // the remainder of OpDiv
	OpAnd
	OpOr
	OpXor
	OpShl // as NumPy: a count that is negative or not below the width gives 0
	OpShr // likewise, or -1 for a negative signed value

	// Conditions. Comparisons take two arguments of one type and give Bool.

	OpEq
	OpNe
	OpLt
	OpLe
	OpGt
	OpGe
	OpNot
	OpAndAlso // evaluates Args[1] only if Args[0] holds
	OpOrElse  // evaluates Args[1] only if Args[0] does not hold
	OpSelect  // Args[0] ? Args[1] : Args[2], evaluating only the arm that is taken

	// OpConvert converts Args[0] to Type. Integers wrap. A real truncates towards zero, saturates at the
	// ends of I64 (of U64, if that is Type) and then wraps; a NaN gives 0. Anything but zero is true.
	OpConvert

	// Functions.

	OpAbs // real for a complex argument
	OpMin // passes a NaN on
	OpMax // passes a NaN on
	OpFloor
	OpCeil
	OpRound // ties to even
	OpSqrt
	OpExp
	OpExpm1
	OpLog
	OpLog1p
	OpSin
	OpCos
	OpTan
	OpAsin
	OpAcos
	OpAtan
	OpAtan2
	OpSinh
	OpCosh
	OpTanh
	OpErf
	OpJ0
	OpJ1
	OpSinc
	OpHypot    // not in the language: the modulus of a complex value, once that is split
	OpCopysign // not in the language
	OpCplx     // of two reals
	OpRe
	OpIm
	OpConj
	OpCis      // of a real
	OpPopcount // I64, of any integer

	// Reductions of Args[0] over Ranges. An empty OpLeast or OpGreatest is a fault.

	OpSum
	OpProduct
	OpLeast
	OpGreatest

	// Guards, which make boundary rules and faults explicit. Args are an I64 subscript and an extent.

	OpInside // Bool: 0 <= subscript < extent
	OpWrap   // the subscript under rule Periodic; the extent is positive
	OpClamp  // likewise under Clamp
	OpMirror // likewise under Mirror
	OpFault  // reports Fault, with the I64 Args[0] as its value if there is one, and gives zero

	// Operations that only loop nests use; see package loop.

	OpAt        // the cell at pointer Args[0] plus offset Args[1], or Lanes cells from there
	OpAddress   // pointer Args[0] plus offset Args[1]
	OpIntrinsic // the target's operation Intrinsic, applied to Args
)

var opNames = [...]string{
	OpConst: "const", OpVar: "var", OpLoad: "load", OpLookup: "lookup",
	OpNeg: "-", OpAdd: "+", OpSub: "-", OpMul: "*", OpQuo: "/", OpPow: "**", OpDiv: "div", OpMod: "%",
	OpAnd: "&", OpOr: "|", OpXor: "xor", OpShl: "<<", OpShr: ">>",
	OpEq: "==", OpNe: "!=", OpLt: "<", OpLe: "<=", OpGt: ">", OpGe: ">=",
	OpNot: "!", OpAndAlso: "&&", OpOrElse: "||", OpSelect: "?:", OpConvert: "convert",
	OpAbs: "abs", OpMin: "min", OpMax: "max", OpFloor: "floor", OpCeil: "ceil", OpRound: "round",
	OpSqrt: "sqrt", OpExp: "exp", OpExpm1: "expm1", OpLog: "log", OpLog1p: "log1p",
	OpSin: "sin", OpCos: "cos", OpTan: "tan", OpAsin: "asin", OpAcos: "acos", OpAtan: "atan", OpAtan2: "atan2",
	OpSinh: "sinh", OpCosh: "cosh", OpTanh: "tanh", OpErf: "erf", OpJ0: "j0", OpJ1: "j1", OpSinc: "sinc",
	OpHypot: "hypot", OpCopysign: "copysign",
	OpCplx: "cplx", OpRe: "re", OpIm: "im", OpConj: "conj", OpCis: "cis", OpPopcount: "popcount",
	OpSum: "sum", OpProduct: "prod", OpLeast: "min", OpGreatest: "max",
	OpInside: "inside", OpWrap: "wrap", OpClamp: "clamp", OpMirror: "mirror", OpFault: "fault",
	OpAt: "at", OpAddress: "address", OpIntrinsic: "intrinsic",
}

// String is the operation's spelling in the language, or its name if it has none.
func (o Op) String() string { return opNames[o] }

// IsComparison reports whether o compares two numbers.
func (o Op) IsComparison() bool { return OpEq <= o && o <= OpGe }

// IsReduction reports whether o binds indices.
func (o Op) IsReduction() bool { return OpSum <= o && o <= OpGreatest }

// IsRule reports whether o applies a boundary rule to a subscript.
func (o Op) IsRule() bool { return OpWrap <= o && o <= OpMirror }

// IsLazy reports whether o evaluates the arguments after its first only on a condition.
func (o Op) IsLazy() bool { return OpAndAlso <= o && o <= OpSelect }

// Combiner is the operation with which the reduction o joins two values.
func (o Op) Combiner() Op { return [...]Op{OpAdd, OpMul, OpMin, OpMax}[o-OpSum] }
