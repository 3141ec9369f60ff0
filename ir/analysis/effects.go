// Package analysis answers questions about the IR: which fields a kernel touches, what is known about
// its integers, and which accesses of a sweep may meet in one cell.
//
// Every answer errs on the safe side. Arithmetic on I64 values is taken not to overflow.
package analysis

import "github.com/stencilc/stencilc/ir"

// Effects holds the fields that some statements may read and write. The target of an accumulation is
// written, and not read.
type Effects struct {
	Read, Written map[*ir.Field]bool
}

// Written returns the fields that k may write, itself or through the kernels that it calls.
func Written(k *ir.Kernel) map[*ir.Field]bool { return EffectsOf(k.Body...).Written }

// Read returns the fields that k may read, itself or through the kernels that it calls.
func Read(k *ir.Kernel) map[*ir.Field]bool { return EffectsOf(k.Body...).Read }

// Touches reports whether f is read or written.
func (e Effects) Touches(f *ir.Field) bool { return e.Read[f] || e.Written[f] }

// EffectsOf returns the effects of body, with those of nested statements and of calls.
func EffectsOf(body ...ir.Stmt) Effects {
	type caller struct {
		Effects
		calls []*ir.Call
	}
	effects, calls := directEffects(body)
	callers := []caller{{effects, calls}}
	callees := map[*ir.Kernel]Effects{}
	for i := 0; i < len(callers); i++ {
		for _, c := range callers[i].calls {
			if _, ok := callees[c.Kernel]; !ok {
				effects, calls := directEffects(c.Kernel.Body)
				callees[c.Kernel] = effects
				callers = append(callers, caller{effects, calls})
			}
		}
	}
	for grew := true; grew; {
		grew = false
		for i := len(callers) - 1; i >= 0; i-- {
			for _, c := range callers[i].calls {
				grew = passUp(c, callees[c.Kernel].Read, callers[i].Read) || grew
				grew = passUp(c, callees[c.Kernel].Written, callers[i].Written) || grew
			}
		}
	}
	return effects
}

// passUp adds to outer the arguments of c whose parameters are in inner, and reports whether it grew.
func passUp(c *ir.Call, inner, outer map[*ir.Field]bool) bool {
	before := len(outer)
	for i, p := range c.Kernel.Params {
		if inner[p.Field] {
			outer[c.Args[i].Field] = true
		}
	}
	return len(outer) > before
}

func directEffects(body []ir.Stmt) (Effects, []*ir.Call) {
	var calls []*ir.Call
	var roots []*ir.Expr
	written := map[*ir.Field]bool{}
	for s := range ir.Statements(body) {
		roots = append(roots, ir.ExprsOf(s)...)
		switch s := s.(type) {
		case *ir.Sweep:
			for _, st := range s.Stores {
				written[st.Field] = true
			}
		case *ir.Swap:
			written[s.A], written[s.B] = true, true
		case *ir.Call:
			if calls = append(calls, s); s.Kernel.Message {
				roots, written[s.Args[0].Field] = append(roots, s.Args[0].Field.At()), true
			}
		}
	}
	return Effects{Loaded(roots...), written}, calls
}

// Loaded returns the fields that exprs read.
func Loaded(exprs ...*ir.Expr) map[*ir.Field]bool {
	fields := map[*ir.Field]bool{}
	for e := range ir.Walk(exprs...) {
		if e.Op == ir.OpLoad {
			fields[e.Field] = true
		}
	}
	return fields
}

// ReadsField reports whether any of exprs reads a field.
func ReadsField(exprs ...*ir.Expr) bool { return len(Loaded(exprs...)) > 0 }
