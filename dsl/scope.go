package dsl

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
)

// value is what an expression gives: a number, *ir.Field, table, *localTable or *module.
// It is nil after an error.
type value any

// symbol is a declared name.
type symbol struct {
	pos ir.Pos
	// value is a *constant until a const at file level is first used.
	value value
}

// isSize reports whether sym, which may be nil, stands for a size.
func (sym *symbol) isSize() bool {
	if sym == nil {
		return false
	}
	n, ok := sym.value.(number)
	return ok && valid(n) && n.Op == ir.OpVar && n.Var.Role == ir.Size
}

// scope holds the names of values. Funcs and kernels are looked up apart from them, in the module.
type scope struct {
	parent *scope
	module *module
	names  map[string]*symbol
}

func (s *scope) child() *scope {
	return &scope{parent: s, module: s.module, names: map[string]*symbol{}}
}

func (s *scope) lookup(name string) *symbol {
	for ; s != nil; s = s.parent {
		if sym := s.names[name]; sym != nil {
			return sym
		}
	}
	return nil
}

func (s *scope) visible() []string {
	var names []string
	for ; s != nil; s = s.parent {
		names = append(names, slices.Sorted(maps.Keys(s.names))...)
	}
	return names
}

// universe holds the predeclared constants.
func universe() *scope {
	return &scope{names: map[string]*symbol{
		"pi":    {value: untypedReal(math.Pi)},
		"true":  {value: number{Expr: ir.Truth(true)}},
		"false": {value: number{Expr: ir.Truth(false)}},
	}}
}

// declare adds a name to the innermost scope.
func (c *checker) declare(name syntax.Ident, v value) {
	if earlier := c.scope.names[name.Name]; earlier != nil {
		c.redeclared(name, earlier.pos)
		return
	}
	c.scope.names[name.Name] = &symbol{place(name.Pos), v}
}

func (c *checker) redeclared(name syntax.Ident, earlier ir.Pos) {
	c.errorf(place(name.Pos), "%s is already declared at line %d; choose another name", name.Name, earlier.Line)
}

// declareVar declares an index or a counter, which may hide no other name.
func (c *checker) declareVar(name syntax.Ident, role ir.Role) *ir.Var {
	v := &ir.Var{Name: name.Name, Type: ir.I64, Role: role, Pos: place(name.Pos)}
	switch hidden := c.scope.lookup(name.Name); {
	case hidden != nil && hidden.pos.Line == 0:
		c.errorf(v.Pos, "index %s would shadow the predeclared constant; choose another name", name.Name)
	case hidden != nil:
		c.errorf(v.Pos, "index %s would shadow the %s declared at line %d; choose another name", name.Name, name.Name, hidden.pos.Line)
	}
	c.scope.names[name.Name] = &symbol{v.Pos, number{Expr: v.Ref()}}
	return v
}

// qualifier returns the scope in which the last part of name is to be found, or nil after an error.
func (c *checker) qualifier(name *syntax.Name) *scope {
	s := c.scope
	for _, part := range name.Parts[:len(name.Parts)-1] {
		switch v := c.valueIn(s, part).(type) {
		case nil:
			return nil
		case *module:
			s = v.scope
		default:
			c.errorf(place(part.Pos), "%s is %s, and only an import has names after a dot", part.Name, kindOf(v))
			return nil
		}
	}
	return s
}

func (c *checker) name(name *syntax.Name) value {
	s := c.qualifier(name)
	if s == nil {
		return nil
	}
	return c.valueIn(s, name.Parts[len(name.Parts)-1])
}

func (c *checker) valueIn(s *scope, name syntax.Ident) value {
	sym, pos := s.lookup(name.Name), place(name.Pos)
	switch m := s.module; {
	case sym != nil:
		c.references[pos] = sym.pos
		return c.force(sym)
	case m.funcs[name.Name] != nil || m.kernels[name.Name] != nil && c.sweep == nil:
		c.errorf(pos, "%s is not a value; call it as %s(…)", name.Name, name.Name)
	case otherConstants[strings.ToLower(name.Name)] != "":
		c.undefined(m, name, "name", nil, "; write "+otherConstants[strings.ToLower(name.Name)])
	case c.sweep == nil:
		c.undefined(m, name, "name", s.visible, "")
	case s.lookup(strings.ToUpper(name.Name)).isSize(): // x beside X is more often an index than a slip of the shift key
		c.undefined(m, name, "name", nil, "; the size is "+strings.ToUpper(name.Name)+", and "+howToDeclare)
	default:
		c.undefined(m, name, "name", s.visible, "; "+howToDeclare)
	}
	return nil
}

// otherConstants say how to write constants that other languages have.
var otherConstants = map[string]string{"inf": "1/0", "infinity": "1/0", "nan": "0/0"}

const howToDeclare = "an index is declared by the left side, a forall or the for of a reduction"

// undefined reports an unknown name, unless a line with a syntax error may have declared it.
// It gives hint unless known is set and lists a name that is close.
func (c *checker) undefined(m *module, name syntax.Ident, what string, known func() []string, hint string) {
	if m.file == nil || m.file.Doubtful[name.Name] {
		c.report.failures++
		return
	}
	if known != nil && len(c.report.list) < syntax.MaxErrors {
		hint = cmp.Or(suggest.Hint(name.Name, known()), hint)
	}
	c.errorf(place(name.Pos), "unknown %s %s%s", what, name.Name, hint)
}

// kindOf names the kind of v, for messages.
func kindOf(v value) string {
	switch v.(type) {
	case *ir.Field:
		return "a field"
	case table, *localTable:
		return "a table"
	case *module:
		return "an import"
	}
	return "a number"
}

// newNames lists the names in exprs that nothing declares, in order of first mention.
func (c *checker) newNames(exprs ...syntax.Expr) []syntax.Ident {
	var found []syntax.Ident
	seen := map[string]bool{}
	var visit func(bound []*syntax.Index, exprs ...syntax.Expr)
	visit = func(bound []*syntax.Index, exprs ...syntax.Expr) {
		for _, e := range exprs {
			switch e := e.(type) {
			case *syntax.Name:
				name := e.Parts[0]
				isBound := slices.ContainsFunc(bound, func(x *syntax.Index) bool { return x.Name.Name == name.Name })
				if len(e.Parts) == 1 && !isBound && !seen[name.Name] && c.scope.lookup(name.Name) == nil {
					found, seen[name.Name] = append(found, name), true
				}
			case *syntax.Unary:
				visit(bound, e.X)
			case *syntax.Binary:
				visit(bound, e.X, e.Y)
			case *syntax.Choice:
				visit(bound, e.Cond, e.Then, e.Else)
			case *syntax.Subscript:
				visit(bound, e.Subs...)
			case *syntax.Call:
				inner := slices.Concat(bound, e.For)
				visit(inner, e.Args...)
				for _, x := range e.For {
					visit(inner, x.Lo, x.Hi, x.Step)
				}
			}
		}
	}
	visit(nil, exprs...)
	return found
}
