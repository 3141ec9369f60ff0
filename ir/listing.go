package ir

import (
	"fmt"
	"slices"
	"strings"
)

// String lists k in the language's syntax with every range written out, after the kernels that it calls.
func (k *Kernel) String() string {
	var listings []string
	for _, callee := range k.Reachable() {
		p := newPrinter()
		p.kernel(callee)
		listings = append(listings, p.text.String())
	}
	return strings.Join(listings, "\n")
}

// Reachable lists k and every kernel that it may call, once each. Callees come first, except where they recurse.
func (k *Kernel) Reachable() []*Kernel {
	var order []*Kernel
	seen := map[*Kernel]bool{}
	var visit func(k *Kernel)
	visit = func(k *Kernel) {
		seen[k] = true
		for s := range Statements(k.Body) {
			if call, ok := s.(*Call); ok && !seen[call.Kernel] {
				visit(call.Kernel)
			}
		}
		order = append(order, k)
	}
	visit(k)
	return order
}

func (p *printer) line(format string, args ...any) {
	p.text.WriteString(strings.Repeat("    ", p.indent) + fmt.Sprintf(format, args...) + "\n")
}

func (p *printer) kernel(k *Kernel) {
	p.open()
	for _, size := range k.Sizes {
		p.declare(size, size.Name)
	}
	params := make([]string, len(k.Params))
	for i, param := range k.Params {
		if param.Field != nil {
			params[i] = p.field(param.Field)
			continue
		}
		v := param.Scalar
		params[i] = p.declare(v, v.Name) + ": " + v.Type.String()
		if v.Default != nil {
			params[i] += " = " + v.Default.Format(v.Type)
		}
	}
	p.line("kernel %s(%s) {", k.Name, strings.Join(params, ", "))
	p.block(k.Body)
	p.line("}")
}

func (p *printer) field(f *Field) string {
	axes := make([]string, len(f.Axes))
	for i, a := range f.Axes {
		axes[i] = strings.TrimSpace(p.alone(a.Extent) + " " + a.Rule.String())
	}
	return fmt.Sprintf("%s: %s[%s]", p.declare(f, f.Name), f.Elem, strings.Join(axes, ", "))
}

func (p *printer) block(body []Stmt) {
	p.open()
	p.statements(body)
	p.close()
}

func (p *printer) statements(body []Stmt) {
	p.indent++
	for _, s := range body {
		p.statement(s)
	}
	p.indent--
}

func (p *printer) statement(s Stmt) {
	switch s := s.(type) {
	case *Sweep:
		p.sweep(s)
	case *Let:
		value := p.alone(s.Value)
		p.line("let %s = %s", p.declare(s.Var, s.Var.Name), value)
	case *Declare:
		keyword := "var"
		if s.Scratch {
			keyword = "scratch"
		}
		p.line("%s %s", keyword, p.field(s.Field))
	case *Repeat:
		p.repeat(s)
	case *If:
		p.line("if %s {", p.alone(s.Cond))
		p.block(s.Then)
		if len(s.Else) > 0 {
			p.line("} else {")
			p.block(s.Else)
		}
		p.line("}")
	case *Call:
		p.call(s)
	case *Assert:
		p.line("assert %s else %s", p.alone(s.Cond), p.alone(&Expr{Op: OpFault, Fault: s.Fault, Args: present(s.Value)}))
	case *Swap:
		p.line("swap %s, %s, %s", p.name(s.A, s.A.Name), p.name(s.B, s.B.Name), p.name(s.Odd, s.Odd.Name))
	}
}

func (p *printer) repeat(s *Repeat) {
	p.open()
	defer p.close()
	step := s.Step
	if s.Down {
		step = Sub(Int(0), append(present(s.Step), Int(1))[0])
	}
	bounds := p.alone(s.Lo) + ".." + p.alone(s.Hi)
	if step != nil {
		bounds += " step " + p.alone(step)
	}
	if s.Batch {
		bounds += " as a batch"
	}
	p.line("repeat %s in %s {", p.declare(s.Index, s.Index.Name), bounds)
	p.statements(s.Body)
	if s.Until != nil {
		p.line("} until %s", p.alone(s.Until))
	} else {
		p.line("}")
	}
}

func (p *printer) call(s *Call) {
	var args []string
	for _, a := range s.Args {
		if a.Field != nil {
			args = append(args, p.name(a.Field, a.Field.Name))
		} else {
			args = append(args, p.alone(a.Value))
		}
	}
	for i, size := range s.Sizes {
		args = append(args, s.Kernel.Sizes[i].Name+" = "+p.alone(size))
	}
	p.line("%s(%s)", s.Kernel.Name, strings.Join(args, ", "))
}

func (p *printer) sweep(s *Sweep) {
	p.count(s.Exprs()...)
	outer := p.open()
	defer p.close()
	point := p.open()
	defer p.close()
	head := strings.TrimSpace("forall " + p.ranges(point, s.Ranges))
	if s.Mask != nil {
		head += " if " + p.expr(s.Mask, precChoice)
	}
	for _, v := range s.Values {
		p.let(v)
	}
	var stores []string
	for _, st := range s.Stores {
		stores = append(stores, p.store(st))
	}
	for _, let := range outer.lets {
		p.line("%s", let)
	}
	p.line("%s {", head)
	for _, text := range slices.Concat(point.lets, stores) {
		p.line("    %s", text)
	}
	p.line("}")
}

func (p *printer) store(st Store) string {
	var own printScope
	suffix := ""
	if len(st.Ranges) > 0 {
		p.scopes = append(p.scopes, &own)
		defer p.close()
		suffix = " for " + p.ranges(&own, st.Ranges)
	}
	if st.Guard != nil {
		suffix += " if " + p.expr(st.Guard, precChoice)
	}
	operator := " = "
	if st.Accumulate {
		operator = " += "
	}
	return own.before(p.atom(st.Field.At(st.Subs...)) + operator + p.expr(st.Value, precChoice) + suffix)
}
