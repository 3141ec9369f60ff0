package ir

import (
	"fmt"
	"slices"
)

// Verify checks the types, arities and scopes of k and of the kernels that it calls.
// What it finds is a mistake of the compiler's, never of the program's.
func Verify(k *Kernel) error {
	for _, k := range k.Reachable() {
		v := verifier{free: FreeVars{}, visible: map[any]int{}}
		v.kernel(k)
		if v.err != nil {
			return fmt.Errorf("kernel %s: %w", k.Name, v.err)
		}
	}
	return nil
}

// verifier keeps the first error that it finds.
type verifier struct {
	free FreeVars
	// visible counts the declarations in force of each *Var and *Field, and declared lists them in order.
	visible  map[any]int
	declared []any
	// checked holds the nodes of the current statement that are known to be well formed.
	checked map[*Expr]bool
	err     error
}

func (v *verifier) require(ok bool, format string, args ...any) bool {
	if !ok && v.err == nil {
		v.err = fmt.Errorf(format, args...)
	}
	return v.err == nil
}

func (v *verifier) declare(key any) {
	v.visible[key]++
	v.declared = append(v.declared, key)
}

// scope returns the function that ends the declarations made from now on.
func (v *verifier) scope() func() {
	n := len(v.declared)
	return func() {
		for _, key := range v.declared[n:] {
			v.visible[key]--
		}
		v.declared = v.declared[:n]
	}
}

func (v *verifier) kernel(k *Kernel) {
	v.checked = map[*Expr]bool{}
	for _, size := range k.Sizes {
		v.require(size.Type == I64, "size %s is %s", size.Name, size.Type)
		v.declare(size)
	}
	for i, p := range k.Params {
		if v.require((p.Field == nil) != (p.Scalar == nil), "parameter %d is not either a field or a scalar", i) && p.Scalar != nil {
			v.declare(p.Scalar)
		}
	}
	for _, p := range k.Params {
		if p.Field != nil {
			v.declareField(p.Field)
		}
	}
	v.block(k.Body)
}

func (v *verifier) declareField(f *Field) {
	for _, extent := range f.Extents() {
		if v.expr(extent, I64, "an extent of "+f.Name) {
			v.require(!Contains(extent, func(e *Expr) bool { return e.Op == OpLoad }), "an extent of %s reads a field", f.Name)
		}
	}
	v.require(f.Elem != Void, "field %s has no type", f.Name)
	v.declare(f)
}

func (v *verifier) field(f *Field) bool {
	return v.require(f != nil, "a field is missing") && v.require(v.visible[f] > 0, "field %s is not in scope", f.Name)
}

func (v *verifier) block(body []Stmt) {
	defer v.scope()()
	for _, s := range body {
		v.statement(s)
	}
}

func (v *verifier) statement(s Stmt) {
	v.checked = map[*Expr]bool{}
	switch s := s.(type) {
	case *Sweep:
		v.sweep(s)
	case *Let:
		v.expr(s.Value, s.Var.Type, "let "+s.Var.Name)
		v.declare(s.Var)
	case *Declare:
		v.declareField(s.Field)
	case *Repeat:
		defer v.scope()()
		v.ranges([]Range{s.Range})
		for _, inner := range s.Body {
			v.statement(inner)
		}
		v.optional(s.Until, Bool, "until")
	case *If:
		v.expr(s.Cond, Bool, "the condition of an if")
		v.block(s.Then)
		v.block(s.Else)
	case *Call:
		v.call(s)
	case *Assert:
		v.require(s.Fault != nil, "an assert has no fault")
		v.expr(s.Cond, Bool, "the condition of an assert")
		v.optional(s.Value, I64, "the value of an assert")
	case *Swap:
		if v.field(s.A) && v.field(s.B) && v.require(s.Odd != nil, "a swap has no variable") {
			v.require(s.A != s.B && s.A.Elem == s.B.Elem && len(s.A.Axes) == len(s.B.Axes), "%s cannot be swapped with %s", s.A.Name, s.B.Name)
			v.expr(s.Odd.Ref(), Bool, "the variable of a swap")
		}
	default:
		v.require(false, "unknown statement %T", s)
	}
}

func (v *verifier) call(s *Call) {
	callee := s.Kernel
	if !v.require(len(s.Args) == len(callee.Params) && len(s.Sizes) == len(callee.Sizes), "the call of %s has the wrong number of arguments or sizes", callee.Name) {
		return
	}
	for i, p := range callee.Params {
		what := fmt.Sprintf("argument %s of %s", p.Name(), callee.Name)
		if p.Scalar != nil {
			v.expr(s.Args[i].Value, p.Scalar.Type, what)
		} else if f := s.Args[i].Field; v.field(f) {
			v.require(f.Elem == p.Field.Elem, "%s is %s, not %s", what, f.Elem, p.Field.Elem)
		}
	}
	for _, size := range s.Sizes {
		v.expr(size, I64, "a size of "+callee.Name)
	}
}

func (v *verifier) sweep(s *Sweep) {
	defer v.scope()()
	v.ranges(s.Ranges)
	v.optional(s.Mask, Bool, "a mask")
	for _, e := range s.Values {
		if v.require(e != nil, "a let is missing") {
			v.expr(e, e.Type, "a let")
		}
	}
	for _, st := range s.Stores {
		v.store(st)
	}
}

func (v *verifier) store(st Store) {
	defer v.scope()()
	v.ranges(st.Ranges)
	if v.field(st.Field) {
		what := "the store to " + st.Field.Name
		v.optional(st.Guard, Bool, "the guard of "+what)
		v.expr(st.Field.At(st.Subs...), st.Field.Elem, what)
		v.expr(st.Value, st.Field.Elem, "the value of "+what)
	}
}

// ranges checks bounds and declares indices.
func (v *verifier) ranges(ranges []Range) {
	for _, r := range ranges {
		if !v.wellFormedRange(r) {
			return
		}
		for _, bound := range Bounds([]Range{r}) {
			v.expr(bound, I64, "a bound of "+r.Index.Name)
		}
		v.declare(r.Index)
	}
}

func (v *verifier) wellFormedRange(r Range) bool {
	if !v.require(r.Index != nil && r.Index.Type == I64 && r.Lo != nil && r.Hi != nil, "a range lacks its I64 index or a bound") {
		return false
	}
	for _, bound := range Bounds([]Range{r}) {
		v.require(v.wellFormed(bound) && bound.Type == I64, "a bound of %s is %s", r.Index.Name, bound.Type)
	}
	return v.require(r.Step == nil || r.Step.Op != OpConst || r.Step.Value.Int > 0, "the step of %s is not positive", r.Index.Name)
}

func (v *verifier) optional(e *Expr, t Type, what string) {
	if e != nil {
		v.expr(e, t, what)
	}
}

func (v *verifier) expr(e *Expr, t Type, what string) bool {
	if !v.require(e != nil, "%s is missing", what) || !v.wellFormed(e) {
		return false
	}
	for _, free := range v.free.Of(e) {
		v.require(v.visible[free] > 0, "%s uses %s, which is not in scope: %s", what, free.Name, e)
	}
	return v.require(e.Type == t, "%s is %s, not %s: %s", what, e.Type, t, e)
}

func (v *verifier) wellFormed(e *Expr) bool {
	if v.checked[e] || !v.require(e != nil, "an operand is missing") {
		return v.err == nil
	}
	v.checked[e] = true
	if !v.require(e.Op < OpAt && e.Lanes == 0, "%s belongs in a loop nest", e.Op) ||
		slices.ContainsFunc(e.Args, func(a *Expr) bool { return !v.wellFormed(a) }) ||
		slices.ContainsFunc(e.Ranges, func(r Range) bool { return !v.wellFormedRange(r) }) ||
		e.Op == OpLoad && !v.field(e.Field) {
		return false
	}
	types := make([]Type, len(e.Args))
	for i, a := range e.Args {
		types[i] = a.Type
	}
	return v.require(wellTyped(e, types), "%s: %s of %v cannot give %s", e.Pos, e.Op, types, e.Type)
}

// wellTyped reports whether e's operation takes arguments of the given types, and gives e's type.
func wellTyped(e *Expr, args []Type) bool {
	t := e.Type
	takes := func(types ...Type) bool { return slices.Equal(args, types) }
	subscripts := func(n int) bool { return takes(slices.Repeat([]Type{I64}, n)...) }
	switch e.Op {
	case OpConst:
		return takes() && t != Void && e.Value.Fit(t).bits() == e.Value.bits()
	case OpVar:
		return takes() && e.Var != nil && t == e.Var.Type
	case OpLoad:
		return subscripts(len(e.Field.Axes)) && t == e.Field.Elem
	case OpLookup:
		return e.Table != nil && subscripts(len(e.Table.Shape)) && t == e.Table.Elem
	case OpFault:
		return e.Fault != nil && (takes() || takes(I64))
	case OpAndAlso, OpOrElse:
		return takes(Bool, Bool) && t == Bool
	case OpSelect:
		return takes(Bool, t, t)
	case OpSum, OpProduct, OpLeast, OpGreatest:
		return takes(t) && FunctionOf(New(e.Op.Combiner(), t, e.Args[0], e.Args[0])) != nil
	}
	return len(args) > 0 && len(e.Ranges) == 0 && wellTypedFunction(e.Op, t, args) && FunctionOf(e) != nil
}

func wellTypedFunction(op Op, t Type, args []Type) bool {
	takes := func(types ...Type) bool { return slices.Equal(args, types) }
	a := args[0]
	switch op {
	case OpEq, OpNe, OpLt, OpLe, OpGt, OpGe:
		return takes(a, a) && t == Bool
	case OpAdd, OpSub, OpMul, OpQuo, OpDiv, OpMod, OpShl, OpShr, OpAtan2, OpHypot, OpCopysign:
		return takes(t, t) && t != Bool
	case OpAnd, OpOr, OpXor, OpMin, OpMax:
		return takes(t, t)
	case OpPow:
		return takes(t, t) || takes(t, I64)
	case OpNot:
		return takes(Bool) && t == Bool
	case OpConvert:
		return takes(a) && t != Void
	case OpAbs, OpRe, OpIm:
		return takes(a) && t == a.Part()
	case OpCplx:
		return takes(t.Part(), t.Part()) && t.IsComplex()
	case OpCis:
		return takes(t.Part()) && t.IsComplex()
	case OpPopcount:
		return takes(a) && t == I64
	case OpInside:
		return takes(I64, I64) && t == Bool
	case OpWrap, OpClamp, OpMirror:
		return takes(I64, I64) && t == I64
	}
	return takes(t) && t != Bool
}
