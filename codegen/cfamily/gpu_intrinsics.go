package cfamily

import "github.com/stencilc/stencilc/ir"

// gpuSpelling is how the two GPU dialects write an intrinsic.
//
// A template is a call, a member access, a cast, or an expression in parentheses. In it $0 to $9 are the
// arguments, $x is the letter x, y or z that a constant first argument numbers, $T is the C type of the
// result (of the first argument, if there is no result) and $t is that type's name in the language.
// A helper is text that is printed once for each such type, before the kernels, and may use $T and $t.
// Its names start with "sc_".
type gpuSpelling struct {
	cuda, openCL             string
	cudaHelper, openCLHelper string
}

var gpuIntrinsics = map[ir.Intrinsic]gpuSpelling{}
