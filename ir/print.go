package ir

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/lists"
)

// String spells e in the language's syntax. A large node that is used twice is printed once, as a let.
func (e *Expr) String() string {
	if e == nil {
		return "<nil>"
	}
	return newPrinter().alone(e)
}

// Precedence, loosest first.
const (
	precChoice = iota
	precOr
	precAnd
	precCompare
	precSum
	precProduct
	precUnary
	precPower
	precAtom
)

var infix = map[Op]int{
	OpOrElse: precOr, OpAndAlso: precAnd,
	OpEq: precCompare, OpNe: precCompare, OpLt: precCompare, OpLe: precCompare, OpGt: precCompare, OpGe: precCompare,
	OpAdd: precSum, OpSub: precSum, OpOr: precSum,
	OpMul: precProduct, OpQuo: precProduct, OpMod: precProduct, OpAnd: precProduct, OpShl: precProduct, OpShr: precProduct,
}

// repeatable is the number of nodes up to which an expression is clearer repeated than named.
const repeatable = 12

type printer struct {
	free   FreeVars
	sizes  map[*Expr]int
	uses   map[*Expr]int
	scopes []*printScope
	// names holds what each visible *Var, *Field and *Expr is called, and taken those names.
	names map[any]string
	taken map[string]bool
	// serial is the last suffix that made each name unique.
	serial map[string]int

	text   strings.Builder
	indent int
}

// printScope is a block, or a set of indices with the lets that depend on them.
type printScope struct {
	indices  []*Var
	lets     []string
	declared []any
}

func newPrinter() *printer {
	return &printer{
		free: FreeVars{}, sizes: map[*Expr]int{}, uses: map[*Expr]int{},
		names: map[any]string{}, taken: map[string]bool{}, serial: map[string]int{},
	}
}

func (p *printer) open() *printScope {
	s := &printScope{}
	p.scopes = append(p.scopes, s)
	return s
}

func (p *printer) close() {
	last := len(p.scopes) - 1
	for _, key := range p.scopes[last].declared {
		delete(p.taken, p.names[key])
		delete(p.names, key)
	}
	p.scopes = p.scopes[:last]
}

// declareIn gives key a name that nothing visible has, until s is closed.
func (p *printer) declareIn(s *printScope, key any, name string) string {
	if known, ok := p.names[key]; ok {
		return known
	}
	unique := name
	for p.taken[unique] {
		p.serial[name]++
		unique = name + "_" + strconv.Itoa(p.serial[name])
	}
	p.names[key], p.taken[unique] = unique, true
	s.declared = append(s.declared, key)
	return unique
}

func (p *printer) declare(key any, name string) string {
	return p.declareIn(p.scopes[len(p.scopes)-1], key, name)
}

func (p *printer) name(key any, own string) string {
	if name, ok := p.names[key]; ok {
		return name
	}
	return own
}

// count notes how often each node under roots is used.
func (p *printer) count(roots ...*Expr) {
	p.uses = map[*Expr]int{}
	for _, e := range roots {
		p.uses[e]++
	}
	for e := range Walk(roots...) {
		size := 1
		for _, a := range e.Operands() {
			p.uses[a]++
			size += p.sizes[a]
		}
		p.sizes[e] = min(size, repeatable+1)
	}
}

// alone spells an expression that shares no let with another.
func (p *printer) alone(e *Expr) string {
	p.count(e)
	s := p.open()
	defer p.close()
	text := p.expr(e, precChoice)
	if len(s.lets) == 0 {
		return text
	}
	return "(" + s.before(text) + ")"
}

func (s *printScope) before(text string) string {
	return strings.Join(append(slices.Clip(s.lets), text), "; ")
}

// expr spells e as an operand of an operator of precedence prec.
func (p *printer) expr(e *Expr, prec int) string {
	if name, ok := p.names[e]; ok {
		return name
	}
	if p.uses[e] > 1 && p.sizes[e] > repeatable {
		return p.let(e)
	}
	text, own := p.spell(e)
	if own < prec {
		return "(" + text + ")"
	}
	return text
}

// let names e in the innermost scope whose indices it uses, or else in the statement's own.
func (p *printer) let(e *Expr) string {
	if name, ok := p.names[e]; ok {
		return name
	}
	text, _ := p.spell(e)
	depth := len(p.scopes) - 1
	used := func(index *Var) bool { return slices.Contains(p.free.Of(e), index) }
	for depth > 0 && len(p.scopes[depth].indices) > 0 && !slices.ContainsFunc(p.scopes[depth].indices, used) {
		depth--
	}
	name := e.Name
	if name == "" {
		name = "_t"
	}
	s := p.scopes[depth]
	name = p.declareIn(s, e, name)
	s.lets = append(s.lets, "let "+name+" = "+text)
	return name
}

func (p *printer) spell(e *Expr) (text string, prec int) {
	if prec, ok := infix[e.Op]; ok {
		return p.expr(e.Args[0], prec) + " " + e.Op.String() + " " + p.expr(e.Args[1], prec+1), prec
	}
	switch e.Op {
	case OpConst:
		if text = e.Value.Format(e.Type); strings.HasPrefix(text, "-") {
			return text, precUnary
		}
		return text, precAtom
	case OpNeg, OpNot:
		return e.Op.String() + p.expr(e.Args[0], precPower), precUnary
	case OpPow:
		return p.expr(e.Args[0], precAtom) + "**" + p.expr(e.Args[1], precPower), precPower
	case OpSelect:
		return p.expr(e.Args[0], precOr) + " ? " + p.expr(e.Args[1], precOr) + " : " + p.expr(e.Args[2], precChoice), precChoice
	}
	return p.atom(e), precAtom
}

func (p *printer) atom(e *Expr) string {
	if e.Op.IsReduction() {
		s := p.open()
		defer p.close()
		ranges := p.ranges(s, e.Ranges)
		return fmt.Sprintf("%s(%s for %s)", e.Op, s.before(p.expr(e.Args[0], precChoice)), ranges)
	}
	switch e.Op {
	case OpVar:
		return p.name(e.Var, e.Var.Name)
	case OpLoad:
		return p.name(e.Field, e.Field.Name) + "[" + p.list(e.Args) + "]"
	case OpLookup:
		return e.Table.Name + "[" + p.list(e.Args) + "]"
	case OpAt:
		lanes := ""
		if e.Lanes > 0 {
			lanes = " :" + strconv.Itoa(e.Lanes)
		}
		return p.expr(e.Args[0], precAtom) + "[" + p.list(e.Args[1:]) + lanes + "]"
	case OpConvert:
		return e.Type.String() + "(" + p.list(e.Args) + ")"
	case OpIntrinsic:
		return string(e.Intrinsic) + "(" + p.list(e.Args) + ")"
	case OpFault:
		return p.fault(e.Fault, e.Args)
	}
	return e.Op.String() + "(" + p.list(e.Args) + ")"
}

// fault gives the first clause of a fault's message, which is enough to tell it from the others.
func (p *printer) fault(f *Fault, value []*Expr) string {
	message, _, _ := strings.Cut(f.Message, ":")
	return "fault(" + strings.TrimSuffix(strconv.Quote(message)+", "+p.list(value), ", ") + ")"
}

func (p *printer) list(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.expr(e, precChoice)
	}
	return strings.Join(texts, ", ")
}

// ranges declares the indices of ranges in s.
func (p *printer) ranges(s *printScope, ranges []Range) string {
	s.indices = Indices(ranges)
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		texts[i] = p.declareIn(s, r.Index, r.Index.Name) + " in " + p.expr(r.Lo, precSum) + ".." + p.expr(r.Hi, precSum)
		if r.Step != nil {
			texts[i] += " step " + p.expr(r.Step, precSum)
		}
	}
	return strings.Join(texts, ", ")
}

// Format spells v as a constant of type t, with the fewest digits that identify it.
func (v Value) Format(t Type) string {
	switch {
	case t == Bool:
		return strconv.FormatBool(v.Int != 0)
	case t == U64:
		return strconv.FormatUint(uint64(v.Int), 10)
	case t.IsComplex():
		return "cplx(" + v.Format(t.Part()) + ", " + Value{Re: v.Im}.Format(t.Part()) + ")"
	case !t.IsReal():
		return strconv.FormatInt(v.Int, 10)
	case v.Re == math.Trunc(v.Re) && math.Abs(v.Re) < 1e15:
		return strconv.FormatFloat(v.Re, 'f', 1, 64)
	}
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v.Re, 'g', -1, 8*t.Size()), "+"))
}

// Declared spells the type of f without its boundary rules, as in f64[Y, X + 1].
func (f *Field) Declared() string {
	return fmt.Sprintf("%s[%s]", f.Elem, strings.Join(lists.Map(f.Extents(), (*Expr).String), ", "))
}
