// Package pass rewrites a kernel into the normal form that every target is lowered from. Each step gives
// valid IR, which the interpreter can run.
//
// # The normal form
//
// Signature. Parameters and sizes keep their order, and sizes and real scalars keep their variables.
// A complex field becomes a real one of the same name with a last axis of extent 2, and a complex scalar
// becomes two real ones. No complex type remains. Calls remain only where they lead to recursion,
// reshape a field or would make the kernel too large.
//
// Ranges. No store has ranges of its own, and only a repeat has a step. A sweep's first [Box] ranges use
// no index, read no field and cannot fault; the last of them runs along the stores' contiguous axis. The
// ranges after them are serial loops. Reductions that have the same index, such as the two parts of a
// complex sum, may differ in their bounds.
//
// Guards. No axis has a rule, and no operation faults but OpFault. A load, lookup or division that is
// evaluated is valid. That may rest on the mask, on the conditions around it, on earlier asserts and on
// the ranges around it not being empty, so it is not always valid to evaluate one ahead of those.
//
//	periodic, clamp, mirror   a[wrap(i, n)], a[clamp(i, n)], a[mirror(i, n)]
//	zero                      inside(i, n) ? a[clamp(i, n)] : 0
//	no rule                   inside(i, n) ? a[i] : fault
//	a store                   Guard is inside(i, n) || fault
//
// Guards that can be proved are left out. Those that the first and last point decide are asserts before the
// sweep or the loop, or part of a reduction's bound. Those that many accesses share may be part of the mask.
// An assert's Value is valid only if it fails.
// Sweep.Values holds only what can fault and is not evaluated by a store, and a sweep that is there only for
// its faults has no stores. Where a run has several faults, any one of them may be reported.
//
// Integers. Signed arithmetic that may overflow is done in the unsigned type, except for the addition of
// an accumulating store. Subscripts and bounds that are polynomials in indices, sizes, counters, scalars
// and 32-bit data stay I64. Values that are sure to fit, such as sums of bytes, are I32.
//
// Reductions. Only sweeps hold them. One that does not depend on the whole box has a sweep of its own,
// which stores it in a scratch field. A let that reads cells is no host variable unless a subscript or
// bound needs it: it too goes to a scratch field, or is computed where it is used.
//
// Accumulation. A store accumulates only where points may really collide. Its sweep then has only
// accumulating stores, and does not read their fields.
//
// Arithmetic. Equal expressions of a statement are one node. Results change only by rounding, except that
// two kinds of product with zero are left out, even though the other factor may be infinite: those with
// the missing part of a real or imaginary number, and those with a zero from a constant table, as long as
// each store still reads the cells that it did.
//
// Sums. A costly factor is taken out of the sums whose indices it does not use, which can change whether
// an overflow gives an infinity or a NaN.
//
// Batches. A repeat that is marked as one keeps its local fields, all of which are scratch, in its body.
//
// # Second buffers
//
// A sweep in the normal form still reads all before it writes. Lowering calls [Rotate] for a loop and
// [Stage] for a sweep to get statements whose points may run in any order.
package pass

import (
	"fmt"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Options adjusts [Run].
type Options struct {
	// Plain keeps one sweep for each statement: nothing is fused.
	Plain bool
	// Windows leaves the indices of each [analysis.Window] as they are, for a target that puts them in vectors.
	Windows bool
	// Dump, if set, receives the kernel's listing after each pass that changes it. Each pass's result is
	// then verified, and otherwise only the last.
	Dump func(stage, text string)
	// Note, if set, receives a line for each optimisation that was made, or that could not be.
	Note func(pos ir.Pos, text string)

	noted map[string]bool
}

// window returns the window of s that is to be kept, or nil.
func (o Options) window(s *ir.Sweep) *analysis.Window {
	if !o.Windows {
		return nil
	}
	return analysis.WindowOf(s)
}

func (o Options) notef(pos ir.Pos, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if key := pos.String() + text; o.Note != nil && !o.noted[key] { // copies of a statement share its notes
		o.noted[key] = true
		o.Note(pos, text)
	}
}

// A pass gives a kernel a new signature or body. It changes no statement or expression in place.
type pass struct {
	name string
	run  func(*ir.Kernel, Options)
}

var passes = []pass{
	{"arms", dropArms},         // first, or dead arms would count against the limits on unrolling
	{"overflow", wrapOverflow}, // before any proof, since proofs take I64 arithmetic to be exact
	{"factor", factorSums},     // before guard, which would hide the factors that are loads
	{"guard", addGuards},       // before inline, so that faults name a callee's own fields
	{"inline", inlineCalls},
	{"exact", requireExact},         // after inline, so that the asserts of a callee stand outside the loops of its caller
	{"batch", markBatches},          // before unroll, which leaves many more accesses to compare
	{"gather", gatherAccumulations}, // before unroll, which would hide the missing index
	{"unroll", unroll},
	{"flatten", flattenStores},
	{"bounds", nameBounds},
	{"host", offloadHostWork},
	{"invariant", precomputeReductions},
	{"complex", splitComplex},
	{"simplify", simplify}, // after the passes that move expressions, since a dropped guard ties one to its place
	{"step", removeSteps},
	{"scatter", isolateScatters},
	{"assert", checkAhead},
	{"order", orderRanges},
	{"stash", stashReads},
	{"fuse", fuse},
	{"edges", recogniseEdges}, // after fuse, which moves tests to other indices
	{"dead", removeDead},
	{"scratch", markScratch},
	{"reciprocal", useReciprocals}, // before hoist, which takes its lets out of loops
	{"hoist", hoistFromLoops},
	{"reuse", reuseFields},
	{"clear", clearInBatches},
	{"repeats", checkOnce}, // after fuse and scratch, which its masks would hinder
	{"narrow", narrowIntegers},
	{"algebra", rearrange},
}

// Run returns k and the kernels that it calls in the normal form. It does not change k.
func Run(k *ir.Kernel, o Options) (*ir.Kernel, error) {
	if k.Normal {
		return k, nil
	}
	o.noted = map[string]bool{}
	normal, err := run(k, o, o.Dump != nil)
	if err != nil && o.Dump == nil {
		return run(k, Options{Plain: o.Plain, Windows: o.Windows}, true) // again, to find the pass at fault
	}
	return normal, err
}

// run verifies the result, and if thorough that of each pass, which takes as long as the passes do.
func run(k *ir.Kernel, o Options, thorough bool) (*ir.Kernel, error) {
	k = detach(k)
	var listing string
	for i, p := range passes {
		for _, callee := range k.Reachable() {
			p.run(callee, o)
		}
		if o.Dump != nil { // first, so that broken IR can be inspected
			if text := k.String(); text != listing {
				listing = text
				o.Dump(p.name, text)
			}
		}
		if !thorough && i < len(passes)-1 {
			continue
		}
		if err := ir.Verify(k); err != nil {
			return nil, fmt.Errorf("internal error: pass %s broke %w", p.name, err)
		}
	}
	return k, nil
}

// detach returns a copy of k that calls copies of its callees.
func detach(k *ir.Kernel) *ir.Kernel {
	copies := map[*ir.Kernel]*ir.Kernel{}
	for _, original := range k.Reachable() {
		copies[original] = clone(original)
	}
	for _, c := range copies {
		replaceEach(c, func(call *ir.Call, _ facts) []ir.Stmt {
			call = clone(call)
			call.Kernel = copies[call.Kernel]
			return block(call)
		})
	}
	return copies[k]
}
