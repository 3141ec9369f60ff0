package pass

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxDeadRounds bounds the length of the chains of unused work that are removed.
const maxDeadRounds = 8

// removeDead drops the lets, local fields, stores and loops that neither affect a result nor can fault.
func removeDead(k *ir.Kernel, _ Options) {
	for range maxDeadRounds {
		l := newLiveness(k)
		replaceEach(k, l.statement)
		if !l.changed {
			return
		}
	}
}

type liveness struct {
	vars map[*ir.Var]bool
	// needed holds the fields whose values matter, and mentioned those that must exist.
	needed, mentioned map[*ir.Field]bool
	changed           bool
}

func newLiveness(k *ir.Kernel) *liveness {
	l := &liveness{vars: map[*ir.Var]bool{}, needed: analysis.Read(k), mentioned: mentioned(k.Body...)}
	for _, p := range k.Params {
		l.needed[p.Field] = true
	}
	for e := range ir.Walk(bodyExprs(k.Body)...) {
		l.vars[e.Var] = true
	}
	return l
}

func (l *liveness) statement(s ir.Stmt, _ facts) []ir.Stmt {
	idle := false
	switch s := s.(type) {
	case *ir.Sweep:
		return l.sweep(s)
	case *ir.Let:
		idle = !l.vars[s.Var]
	case *ir.Declare:
		idle = !l.mentioned[s.Field]
	case *ir.Repeat:
		idle = len(s.Body) == 0
	case *ir.If:
		idle = len(s.Then)+len(s.Else) == 0
	}
	if !idle || canFault(ir.ExprsOf(s)...) {
		return block(s)
	}
	l.changed = true
	return nil
}

func (l *liveness) sweep(s *ir.Sweep) []ir.Stmt {
	live := withStores(s, nil)
	live.Values = append([]*ir.Expr(nil), s.Values...)
	for _, st := range s.Stores {
		if l.needed[st.Field] {
			live.Stores = append(live.Stores, st)
		} else {
			live.Values, l.changed = append(live.Values, faultsOf(st)...), true
		}
	}
	return asStatements(trimmed(live))
}

// faultsOf returns values that report the faults that st would.
func faultsOf(st ir.Store) []*ir.Expr {
	values := []*ir.Expr{ir.Select(ir.All(st.Guard), st.Value, zeroOf(st.Value.Type))}
	for _, sub := range st.Subs {
		values = append(values, ir.Select(ir.All(st.Guard), sub, ir.Int(0)))
	}
	return values
}
