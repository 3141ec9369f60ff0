package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// prune removes the variables that nothing reads, and the branches and loops that are then empty.
func prune(body []loop.Stmt) []loop.Stmt {
	for changed := true; changed; {
		changed = false
		read := map[*ir.Var]bool{}
		for e := range loop.Exprs(body) {
			read[e.Var] = true
		}
		for s := range loop.Statements(body) {
			if a, ok := s.(*loop.Assign); ok {
				read[a.Var] = true
			}
		}
		var sweep func(block *[]loop.Stmt)
		sweep = func(block *[]loop.Stmt) {
			*block = slices.DeleteFunc(slices.Clone(*block), func(s loop.Stmt) bool {
				for _, nested := range loop.Blocks(s) {
					sweep(nested)
				}
				unused := idle(s, read)
				changed = changed || unused
				return unused
			})
		}
		sweep(&body)
	}
	return body
}

// idle reports whether s can be left out, given the variables that are read.
func idle(s loop.Stmt, read map[*ir.Var]bool) bool {
	switch s := s.(type) {
	case *loop.Define:
		return !read[s.Var] && !hasEffect(s.Value)
	case *loop.If:
		return len(s.Then)+len(s.Else) == 0 && !CanFault(s.Cond)
	case *loop.For:
		return len(s.Body) == 0 && !CanFault(s.Lo) && !CanFault(s.Hi)
	}
	return false
}

// reachable lists entry and the functions that it uses, callees first.
func reachable(entry *loop.Func) []*loop.Func {
	var funcs []*loop.Func
	seen := map[*loop.Func]bool{}
	var visit func(f *loop.Func)
	visit = func(f *loop.Func) {
		if seen[f] {
			return
		}
		seen[f] = true
		for s := range loop.Statements(f.Body) {
			switch s := s.(type) {
			case *loop.Call:
				visit(s.Func)
			case *loop.Launch:
				visit(s.Func)
			}
		}
		funcs = append(funcs, f)
	}
	visit(entry)
	return funcs
}

// faults lists the faults that funcs can report.
func faults(funcs []*loop.Func) []*ir.Fault {
	var all []*ir.Fault
	add := func(f *ir.Fault) {
		if f != nil && !slices.Contains(all, f) {
			all = append(all, f)
		}
	}
	for _, f := range funcs {
		for e := range loop.Exprs(f.Body) {
			add(e.Fault)
		}
		for s := range loop.Statements(f.Body) {
			switch s := s.(type) {
			case *loop.Fail:
				add(s.Fault)
			case *loop.Call:
				add(s.TooDeep)
			}
		}
	}
	return all
}
