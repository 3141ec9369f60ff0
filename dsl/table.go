package dsl

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/infer"
)

// table is a constant table, or the part of one that some leading subscripts choose.
type table struct {
	*ir.Table
	untyped bool
	subs    []*ir.Expr
}

func (t table) shape() []int64 { return t.Shape[len(t.subs):] }

// entries returns the values of t, if its subscripts are constants.
func (t table) entries() ([]ir.Value, bool) {
	values := t.Values
	for axis, sub := range t.subs {
		i, constant := sub.Int()
		if !constant {
			return nil, false
		}
		n := int64(len(values)) / t.Shape[axis]
		values = values[i*n : (i+1)*n]
	}
	return values, true
}

func (t table) number(v ir.Value) number {
	if t.untyped && t.Elem == ir.I64 {
		return untypedInt(big.NewInt(v.Int))
	}
	return number{Expr: ir.Const(t.Elem, v), untyped: t.untyped}
}

func (c *checker) list(e *syntax.List) value {
	if len(e.Items) == 0 {
		return c.errorf(at(e), "a table needs at least one entry")
	}
	var entries []number
	var shape []int64
	for i, item := range e.Items {
		itemShape, itemEntries := c.listItem(item)
		if itemEntries == nil || !c.grow(at(item), len(itemEntries)) {
			return nil
		}
		if i > 0 && !slices.Equal(itemShape, shape) {
			return c.errorf(at(item), "this row has shape %v, but the first has shape %v; a table must be rectangular", itemShape, shape)
		}
		shape, entries = itemShape, append(entries, itemEntries...)
	}
	k, ok := c.meet(at(e), entries...)
	if !ok {
		return nil
	}
	t := table{Table: &ir.Table{Elem: k.Type, Shape: append([]int64{int64(len(e.Items))}, shape...)}, untyped: k.untyped}
	for _, n := range entries {
		entry := c.as(at(e), n, k.Type)
		if entry == nil {
			return nil
		}
		t.Values = append(t.Values, entry.Value)
	}
	return t
}

// listItem returns the shape and the entries of one item of a table. They are nil after an error.
func (c *checker) listItem(item syntax.Expr) (shape []int64, entries []number) {
	switch v := c.eval(item).(type) {
	case nil:
		return nil, nil
	case number:
		if v.Op == ir.OpConst {
			return nil, []number{v}
		}
	case table:
		if values, fixed := v.entries(); fixed {
			for _, entry := range values {
				entries = append(entries, v.number(entry))
			}
			return v.shape(), entries
		}
	}
	c.errorf(at(item), "an entry of a table must be known when compiling; for computed entries write let g[q in 0..n] = …")
	return nil, nil
}

// lookup returns the entry or the part of t at subs.
func (c *checker) lookup(e *syntax.Subscript, t table, subs []*ir.Expr) value {
	t.Name = cmp.Or(t.Name, "table")
	if len(subs) > len(t.shape()) || len(subs) == 0 {
		c.hasRank(e, t.Name, len(t.shape()))
		return nil
	}
	for _, sub := range subs {
		axis := len(t.subs)
		if i, constant := sub.Int(); constant && (i < 0 || i >= t.Shape[axis]) {
			f := ir.LookupOutside(at(e), t.Table, axis)
			f.Message = strings.Replace(f.Message, ir.FaultValue, fmt.Sprint(i), 1)
			if sub = c.fault(ir.I64, f); sub == nil {
				return nil
			}
		}
		t.subs = append(slices.Clip(t.subs), sub)
	}
	if len(t.shape()) > 0 {
		return t
	}
	if values, fixed := t.entries(); fixed {
		return t.number(values[0])
	}
	if i := slices.IndexFunc(t.subs, func(sub *ir.Expr) bool { return sub.Op == ir.OpFault }); i >= 0 {
		return number{Expr: c.fault(t.Elem, t.subs[i].Fault), untyped: t.untyped}
	}
	return number{Expr: &ir.Expr{Op: ir.OpLookup, Type: t.Elem, Table: t.Table, Args: t.subs, Pos: at(e)}, untyped: t.untyped}
}

// maxLocalEntries is the size of the largest table that a let may make.
const maxLocalEntries = 1 << 16

// localTable is a let with indices. Each use of it is a copy of its value, at that use's subscripts.
type localTable struct {
	name   string
	ranges []ir.Range
	value  number
	uses   []tableUse
}

type tableUse struct {
	subs  []*ir.Expr
	value *ir.Expr
}

func (c *checker) localTable(s *syntax.Let) value {
	defer c.enter()()
	ranges, ok := c.ranges(s.Indices)
	t := &localTable{name: s.Name.Name, value: c.number(s.Value)}
	if !ok || !valid(t.value) {
		return nil
	}
	var errs []infer.Error
	if c.sweep != nil {
		t.ranges, errs = infer.Table(c.sweep.Ranges, ranges, t.value.Expr)
	}
	if t.ranges == nil || errs != nil || slices.ContainsFunc(t.ranges, isVariable) {
		t.ranges, errs = infer.Table(nil, ranges, t.value.Expr)
	}
	if !c.inferred(errs) {
		return nil
	}
	entries := int64(1)
	for _, r := range t.ranges {
		if isVariable(r) || r.Step != nil {
			return c.errorf(r.Index.Pos, "table %s needs a constant range with no step, but %s runs over %s..%s; write one, as in let %s[%s in 0..3], or use a func",
				t.name, r.Index.Name, r.Lo, r.Hi, t.name, r.Index.Name).value()
		}
		if entries *= min(r.Count().Value.Int, maxLocalEntries+1); entries > maxLocalEntries {
			return c.errorf(place(s.Name.Pos), "table %s has more than %d entries; use a func or a var field", t.name, maxLocalEntries).value()
		}
	}
	return t
}

func isVariable(r ir.Range) bool { return r.Lo.Op != ir.OpConst || r.Hi.Op != ir.OpConst }

// whole is an expression that evaluates every entry of t.
func (t *localTable) whole() *ir.Expr {
	return &ir.Expr{Op: ir.OpSum, Type: t.value.Type, Args: []*ir.Expr{t.value.Expr}, Ranges: t.ranges}
}

// entry returns the value of t at subs, guarded where they may lie outside it.
func (c *checker) entry(pos ir.Pos, t *localTable, subs []*ir.Expr) number {
	e := c.instance(pos, t, subs)
	for axis, r := range slices.Backward(t.ranges) {
		if e == nil {
			break
		}
		sub, constant := subs[axis].Int()
		f := &ir.Fault{Pos: pos, Message: fmt.Sprintf("read outside table %s: subscript %s is not in %s..%s", t.name, ir.FaultValue, r.Lo, r.Hi)}
		switch {
		case !constant:
			offset := subs[axis]
			if !r.Lo.Is(0) {
				offset = ir.New(ir.OpSub, ir.I64, offset, r.Lo)
			}
			fault := &ir.Expr{Op: ir.OpFault, Type: e.Type, Fault: f, Args: subs[axis : axis+1], Pos: pos}
			e = ir.Select(ir.Inside(offset, r.Count()).Named(t.name), e, fault)
		case sub < r.Lo.Value.Int || sub >= r.Hi.Value.Int:
			f.Message = strings.Replace(f.Message, ir.FaultValue, fmt.Sprint(sub), 1)
			e = c.fault(e.Type, f)
		}
	}
	if e == t.value.Expr {
		return t.value
	}
	return number{Expr: e, untyped: t.value.untyped}
}

// rememberedUses is how many uses of a table are searched for one with equal subscripts.
const rememberedUses = 256

func (c *checker) instance(pos ir.Pos, t *localTable, subs []*ir.Expr) *ir.Expr {
	for _, use := range t.uses {
		if slices.EqualFunc(use.subs, subs, ir.Equal) {
			return use.value
		}
	}
	values := map[*ir.Var]*ir.Expr{}
	for i, r := range t.ranges {
		values[r.Index] = subs[i]
	}
	e := c.substitute(pos, t.value.Expr, values)
	if e != nil && e != t.value.Expr && e.Op != ir.OpVar && !slices.Contains(subs, e) {
		e.Name = t.name
	}
	if len(t.uses) < rememberedUses {
		t.uses = append(t.uses, tableUse{subs, e})
	}
	return e
}

// substitute returns e with values in place of indices, and fresh indices in each reduction that this changes.
// It is nil if the program has grown too large.
func (c *checker) substitute(pos ir.Pos, e *ir.Expr, values map[*ir.Var]*ir.Expr) *ir.Expr {
	if !c.grow(pos, 1) {
		return nil
	}
	free, done := ir.FreeVars{}, map[*ir.Expr]*ir.Expr{nil: nil}
	var indices int
	var rewrite ir.Rewriter
	rewrite = func(e *ir.Expr) *ir.Expr {
		if result, ok := done[e]; ok {
			return result
		}
		if value := values[e.Var]; value != nil {
			return value
		}
		done[e] = e
		if slices.ContainsFunc(free.Of(e), func(v *ir.Var) bool { return values[v] != nil }) {
			for _, r := range e.Ranges {
				values[r.Index] = new(*r.Index).Ref()
			}
			done[e] = mergeOffsets(rewrite.Operands(e))
			for i, r := range e.Ranges {
				done[e].Ranges[i].Index = values[r.Index].Var
			}
			indices += len(e.Ranges)
		}
		return done[e]
	}
	if e = rewrite(e); !c.grow(pos, len(free)) || !c.countIndices(pos, indices) {
		return nil
	}
	return e
}
