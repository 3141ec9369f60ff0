package dsl

import (
	"fmt"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/infer"
)

// sweep is a forall or an assignment whose ranges are not inferred yet.
type sweep struct {
	ir.Sweep
	// tables evaluate every entry of the lets with indices, all of which limit the sweep's ranges.
	tables []*ir.Expr
	// written holds the first statement so far that writes each field.
	written map[*ir.Field]ir.Pos
	// incomplete is set once a part has been left out for an error.
	incomplete bool
}

// forall checks a block. An assignment alone is a block with no indices, and gives it its own.
func (c *checker) forall(f *syntax.Forall) {
	defer c.enter()()
	s := &sweep{written: map[*ir.Field]ir.Pos{}}
	c.sweep = s
	defer func() { c.sweep = nil }()
	s.Pos = startOf(f)
	before := c.report.failures
	ranges, ok := c.ranges(f.Indices)
	s.Ranges, s.incomplete = ranges, !ok || f.Incomplete
	if f.Mask != nil {
		s.Mask = c.condition(f.Mask)
		s.incomplete = s.incomplete || s.Mask == nil
		defer c.maybe()()
	}
	for _, stmt := range f.Body {
		c.sweepStatement(stmt)
	}
	if len(s.Stores) > maxStores {
		c.errorf(s.Pos, "this forall has more than %d assignments; let an index run over them", maxStores)
	}
	if s.incomplete || c.report.failures > before {
		return
	}
	if f.Indices == nil {
		s.Ranges, s.Stores[0].Ranges = s.Stores[0].Ranges, nil
	}
	if done, errs := infer.Sweep(&s.Sweep, s.tables...); c.inferred(errs) {
		c.checkCollisions(done)
		c.emit(done)
	}
}

func (c *checker) sweepStatement(stmt syntax.Stmt) {
	s := c.sweep
	switch stmt := stmt.(type) {
	case *syntax.Simple:
		c.store(stmt)
	case *syntax.Const:
		c.declare(stmt.Name, c.constValue(stmt.Name.Name, stmt.Value))
	case *syntax.Let:
		v := c.letValue(stmt)
		c.declare(stmt.Name, v)
		switch v := v.(type) {
		case nil:
			s.incomplete = true
		case *localTable:
			s.tables = append(s.tables, v.whole())
		case number:
			if v.Op != ir.OpConst && v.Op != ir.OpVar {
				s.Values = append(s.Values, v.Expr)
			}
		}
	case *syntax.If:
		c.errorf(startOf(stmt), "an if cannot stand inside a forall; choose with c ? a : b, or mask the points with forall … if c")
	case *syntax.Forall:
		c.errorf(startOf(stmt), "a forall cannot stand inside another; list all the indices in one, as in forall i, j in 0..i")
	default:
		c.errorf(startOf(stmt), "a forall holds only lets and assignments; move this outside it")
	}
}

func (c *checker) store(stmt *syntax.Simple) {
	target, field := c.storeTarget(stmt)
	if field == nil {
		c.sweep.incomplete = true
		if target == nil {
			return
		}
	}
	defer c.enter()()
	st := ir.Store{Field: field, Accumulate: stmt.Op != "=", Pos: at(target)}
	var own []*syntax.Index
	for _, name := range c.newNames(target.Subs...) {
		own = append(own, &syntax.Index{Name: name})
	}
	var ranged, ok bool
	st.Ranges, ranged = c.ranges(own)
	st.Subs, ok = c.integers(target.Subs, "a subscript of "+spell(target.X))
	n := c.number(stmt.Right)
	if field == nil {
		return
	}
	if _, again := c.sweep.written[field]; !again {
		c.sweep.written[field] = st.Pos
	}
	st.Value = c.assign(st.Pos, n, field.Elem, "field "+field.Name)
	switch {
	case !ranged || !ok || st.Value == nil || !c.hasRank(target, field.Name, len(field.Axes)):
		c.sweep.incomplete = true
	case st.Accumulate && field.Elem == ir.Bool:
		c.errorf(st.Pos, "field %s is bool, which has no %s; count in an integer field", field.Name, stmt.Op)
	case stmt.Op == "-=":
		st.Value = c.convert(c.apply(st.Pos, ir.OpNeg, number{Expr: st.Value}), field.Elem)
	}
	c.sweep.Stores = append(c.sweep.Stores, st)
}

// storeTarget returns the left side of an assignment and its field. Either is nil after an error.
func (c *checker) storeTarget(stmt *syntax.Simple) (*syntax.Subscript, *ir.Field) {
	left := stmt.Left
	target, subscripted := left.(*syntax.Subscript)
	_, isCall := left.(*syntax.Call)
	_, isName := left.(*syntax.Name)
	switch {
	case stmt.Op == "" && isCall:
		c.errorf(at(left), "a forall cannot call a kernel; move the call outside it, or use a func in an assignment")
		return nil, nil
	case stmt.Op == "":
		c.errorf(startOf(stmt), "this value is not used; assign it to a field, as in a[i] = …")
		return nil, nil
	case subscripted:
		left = target.X
		if _, chained := left.(*syntax.Subscript); chained {
			c.errorf(at(left), "a field's subscripts share one pair of brackets, as in a[y, x]")
			return nil, nil
		}
	case !isName:
		c.errorf(startOf(stmt), "only cells of a field can be assigned, as in a[i] = …")
		return nil, nil
	}
	switch v := c.eval(left).(type) {
	case nil:
	case *ir.Field:
		if subscripted {
			return target, v
		}
		c.number(left) // says which subscripts it lacks
	default:
		c.errorf(at(left), "%s is %s, which is read-only; only cells of a field can be assigned, and var total: f64[] makes one cell",
			spell(left), kindOf(v))
	}
	return target, nil
}

// mayRead refuses a read below a statement of the same block that writes the field.
func (c *checker) mayRead(pos ir.Pos, f *ir.Field) bool {
	if c.sweep == nil {
		return true
	}
	write, written := c.sweep.written[f]
	if written {
		c.errorf(pos, "%s is read below its write at line %d, but all reads of a forall come before all writes; "+
			"read it into a let above that line, or start another forall", f.Name, write.Line)
	}
	return !written
}

func (c *checker) checkCollisions(s *ir.Sweep) {
	if len(analysis.Collision(s, analysis.Facts{})) == 0 { // nearly always, and at a cost that does not grow with the kernel
		return
	}
	for _, clash := range analysis.Collision(s, c.facts) {
		first, second := s.Stores[clash.First], s.Stores[clash.Second]
		name := second.Field.Name
		switch {
		case clash.Unless != nil:
			c.emit(&ir.Assert{Cond: clash.Unless, Fault: &ir.Fault{Pos: second.Pos, Message: fmt.Sprintf(
				"at these sizes, this store and the one at line %d write the same cell of %s; they need %s", first.Pos.Line, name, clash.Unless)}})
		case clash.First != clash.Second:
			c.errorf(second.Pos, "this store and the one at line %d could write the same cell of %s; put them in separate sweeps, or use += in both",
				first.Pos.Line, name)
		case clash.Missing != nil:
			c.errorf(second.Pos, "points that differ in %s could write the same cell of %s; use += to accumulate, or a reduction such as sum(… for %s)",
				clash.Missing.Name, name, clash.Missing.Name)
		default:
			c.errorf(second.Pos, "several points could write the same cell of %s; use += to accumulate, or subscripts that differ at each point", name)
		}
	}
}
