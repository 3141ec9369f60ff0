package cfamily

import (
	"strconv"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// dialect is what differs between the languages of the family.
type dialect struct {
	target loop.Target
	types  map[ir.Type]string
	// vectors holds the stems of a GPU's vector types, such as float for float4.
	vectors map[ir.Type]string
	// single follows the name of a mathematical function for F32, and unsigned64 a U64 constant.
	single, unsigned64 string
	restrict           string
	// global and shared mark pointers into a GPU's memory and a work-group's.
	global, shared string
	table          string
	// kernel and sharedArray start the declarations of those.
	kernel, sharedArray string
	// align follows the declaration of an array that vectors may be read from.
	align  string
	unroll string
	// pack builds the vector of type %[1]s from the lanes %[2]s.
	pack string
	// support lists the files of helpers. The first that defines a name wins.
	support []string
}

var standardTypes = map[ir.Type]string{
	ir.Void: "void", ir.Bool: "bool", ir.U8: "uint8_t", ir.I32: "int32_t", ir.U32: "uint32_t",
	ir.I64: "int64_t", ir.U64: "uint64_t", ir.F32: "float", ir.F64: "double", ir.I16: "int16_t", ir.U16: "uint16_t",
}

var openCLTypes = map[ir.Type]string{
	ir.Void: "void", ir.Bool: "uchar", ir.U8: "uchar", ir.I32: "int", ir.U32: "uint",
	ir.I64: "long", ir.U64: "ulong", ir.F32: "float", ir.F64: "double",
}

var c = &dialect{
	target:     loop.C,
	types:      standardTypes,
	single:     "f",
	unsigned64: "ull",
	restrict:   "restrict ",
	table:      "static const",
	unroll:     "#pragma GCC unroll",
	pack:       "(%[1]s){%[2]s}",
	support:    []string{"cpu.h", "threads.h", "vector.h", "maths.h", "bessel.h", "machine.h", "public.h", "harness.h", "host.h", "scalar.h"},
}

var cuda = &dialect{
	target: loop.CUDA,
	types:  standardTypes,
	vectors: map[ir.Type]string{
		ir.Bool: "uchar", ir.U8: "uchar", ir.I32: "int", ir.U32: "uint",
		ir.I64: "longlong", ir.U64: "ulonglong", ir.F32: "float", ir.F64: "double",
	},
	single:      "f",
	unsigned64:  "ull",
	restrict:    "__restrict__ ",
	table:       "static __device__ const",
	kernel:      `extern "C" __global__ void`,
	sharedArray: "__shared__",
	align:       " __attribute__((aligned(16)))",
	unroll:      "#pragma unroll",
	pack:        "make_%[1]s(%[2]s)",
	support:     []string{"cuda.h", "gpu.h", "scalar.h"},
}

var openCL = &dialect{
	target:      loop.OpenCL,
	types:       openCLTypes,
	vectors:     openCLTypes,
	unsigned64:  "ul",
	restrict:    "restrict ",
	global:      "__global ",
	shared:      "__local ",
	table:       "__constant",
	kernel:      "__kernel void",
	sharedArray: "__local",
	align:       " __attribute__((aligned(16)))",
	unroll:      "#pragma unroll",
	pack:        "(%[1]s)(%[2]s)",
	support:     []string{"opencl.h", "bessel.h", "gpu.h", "scalar.h"},
}

// with returns d with support files that take the place of its own helpers.
func (d dialect) with(support ...string) *dialect {
	d.support = append(support, d.support...)
	return &d
}

// shape is the type of a scalar or a vector.
type shape struct {
	elem  ir.Type
	lanes int
}

func shapeOf(e *ir.Expr) shape { return shape{e.Type, e.Lanes} }

// String is the shape as it ends the name of a helper: f64, or f64x8.
func (s shape) String() string {
	if s.lanes == 0 {
		return s.elem.String()
	}
	return s.elem.String() + "x" + strconv.Itoa(s.lanes)
}

func (s shape) bytes() int { return s.elem.Size() * max(s.lanes, 1) }

// mask is the shape of a comparison between vectors of shape s.
func (s shape) mask() shape {
	return shape{loop.MaskType(s.elem), s.lanes}
}

// unsigned is the unsigned shape as wide as s.
func (s shape) unsigned() shape {
	switch {
	case s.elem.Size() == 8:
		return shape{ir.U64, s.lanes}
	case s.elem.Size() < 4 && s.lanes > 0:
		return s.mask()
	}
	return shape{ir.U32, s.lanes}
}

func (d *dialect) typeName(s shape) string {
	switch {
	case s.lanes == 0:
		return d.types[s.elem]
	case d.vectors != nil:
		return d.vectors[s.elem] + strconv.Itoa(s.lanes)
	}
	return s.String()
}
