// Package gemm multiplies dense row-major matrices: C = alpha op(A) op(B) + beta C.
//
// Each kernel is a one-line sum in gemm.stencil. Its speed comes from the compiler, which treats any
// other sum of products in the same way.
package gemm

import (
	"context"
	"embed"
	"io/fs"
	"reflect"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
)

//go:embed gemm.stencil profiles
var sources embed.FS

const sourceName = "gemm.stencil"

// Profiles is the folder of trained choosers that the package brings along.
func Profiles() fs.FS {
	folder, _ := fs.Sub(sources, "profiles") // the name is valid
	return folder
}

// Layout says which operands are stored transposed: A as K by M, and B as N by K.
type Layout struct{ TransA, TransB bool }

// String is "nn", "nt", "tn" or "tt".
func (l Layout) String() string {
	letter := map[bool]string{false: "n", true: "t"}
	return letter[l.TransA] + letter[l.TransB]
}

func (l Layout) kernel() string { return "gemm_" + l.String() }

// Source returns the kernel for a layout with cells of type elem, which is F32 or F64. Its sizes are M, N and K.
func Source(l Layout, elem ir.Type) (*ir.Kernel, error) {
	program, err := dsl.Compile(sourceName, sources.ReadFile, dsl.Options{Real: elem})
	if err != nil {
		return nil, err
	}
	return program.Kernel(l.kernel())
}

// Real is the type of a matrix's cells.
type Real interface{ ~float32 | ~float64 }

// Shape is that of a product: op(A) is M by K, op(B) is K by N, and C is M by N.
type Shape struct{ M, N, K int }

// Options are the choices made when compiling. The zero value is ready to use.
type Options struct {
	Layout
	// Schedule is as in [stencilc.Options].
	Schedule string
}

// Multiplier multiplies matrices of any shape, in one layout and on one device.
type Multiplier[T Real] struct{ kernel *stencilc.Kernel }

// New compiles a multiplier.
func New[T Real](device *stencilc.Device, o Options) (*Multiplier[T], error) {
	single := reflect.TypeFor[T]().Kind() == reflect.Float32
	kernel, err := device.Compile(sources, sourceName, stencilc.Options{Kernel: o.kernel(), Single: single, Schedule: o.Schedule, Profiles: Profiles()})
	if err != nil {
		return nil, err
	}
	return &Multiplier[T]{kernel}, nil
}

// Multiply sets c to alpha op(a) op(b) + beta c. If beta is zero, c may hold anything beforehand.
// It may share no cell with a or b.
func (g *Multiplier[T]) Multiply(ctx context.Context, s Shape, alpha T, a, b []T, beta T, c []T) error {
	return g.kernel.Run(ctx, arguments(s, alpha, a, b, beta, c))
}

// Bind returns the call that does the same with matrices that stay on the device. It keeps its working
// memory from one run to the next.
func (g *Multiplier[T]) Bind(s Shape, alpha T, a, b *stencilc.Buffer[T], beta T, c *stencilc.Buffer[T]) (*stencilc.Call, error) {
	return g.kernel.Bind(arguments(s, alpha, a, b, beta, c))
}

// Close frees the multiplier and its calls.
func (g *Multiplier[T]) Close() { g.kernel.Close() }

func arguments(s Shape, alpha, a, b, beta, c any) stencilc.Args {
	return stencilc.Args{"M": s.M, "N": s.N, "K": s.K, "alpha": alpha, "A": a, "B": b, "beta": beta, "C": c}
}
