package pass

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// trafficCost is about how many operations on a cell take as long as writing it to memory and reading it back.
const trafficCost = 48

// fuse keeps local fields out of memory and joins sweeps. Each can clear the way for the other.
func fuse(k *ir.Kernel, o Options) {
	if o.Plain {
		return
	}
	refusals := fuseProducers(k, o)
	if mergeSweeps(k, o) && len(refusals) > 0 {
		refusals = fuseProducers(k, o)
		mergeSweeps(k, o)
	}
	for _, r := range refusals {
		o.notef(r.field.Pos, "%s stays in memory: %v", r.field.Name, r.reason)
	}
}

type refusal struct {
	field  *ir.Field
	reason error
}

// fuseProducers computes a local field where it is read, if one sweep writes it and that is cheaper than
// storing it. It returns why the other fields stay. The declarations are left for removeDead.
func fuseProducers(k *ir.Kernel, o Options) []refusal {
	f := &fuser{Options: o, writers: map[*ir.Field]int{}, readers: map[*ir.Field]int{}, effects: map[ir.Stmt]analysis.Effects{}, locals: locals(k)}
	if len(f.locals) == 0 {
		return nil
	}
	for s := range ir.Statements(k.Body) {
		switch s := s.(type) {
		case *ir.Repeat:
			f.varying = append(f.varying, definedIn(s)...)
			count(f.readers, analysis.Loaded(ir.ExprsOf(s)...), 1)
		case *ir.If:
			count(f.readers, analysis.Loaded(s.Cond), 1)
		default:
			f.tally(s, 1)
		}
	}
	k.Body = replaceBlocks(k.Body, facts{}, f.block)
	return f.refusals
}

// locals returns the fields that k declares and that start as zeros: those of the program's own.
func locals(k *ir.Kernel) map[*ir.Field]bool {
	fields := map[*ir.Field]bool{}
	for s := range ir.Statements(k.Body) {
		if d, ok := s.(*ir.Declare); ok && !d.Scratch {
			fields[d.Field] = true
		}
	}
	return fields
}

type fuser struct {
	Options
	locals map[*ir.Field]bool
	// writers and readers count the kernel's statements that touch each field.
	writers, readers map[*ir.Field]int
	effects          map[ir.Stmt]analysis.Effects
	// varying lists the variables that are defined in loops.
	varying  []*ir.Var
	refusals []refusal
}

func count(counts map[*ir.Field]int, fields map[*ir.Field]bool, n int) {
	for f := range fields {
		counts[f] += n
	}
}

func (f *fuser) tally(s ir.Stmt, n int) {
	count(f.writers, f.effectsOf(s).Written, n)
	count(f.readers, f.effectsOf(s).Read, n)
}

func (f *fuser) effectsOf(s ir.Stmt) analysis.Effects {
	if _, ok := f.effects[s]; !ok {
		f.effects[s] = analysis.EffectsOf(s)
	}
	return f.effects[s]
}

func (f *fuser) block(body []ir.Stmt, known facts) []ir.Stmt {
	declared := map[*ir.Field]bool{}
	for i, s := range body {
		switch s := s.(type) {
		case *ir.Declare:
			declared[s.Field] = true
		case *ir.Sweep:
			for _, field := range targetsOf(s) {
				if !f.locals[field] || f.writers[field] > 1 || f.readers[field] == 0 {
					continue
				}
				if err := f.fuse(field, body[i:], declared[field], known); err != nil {
					f.refusals = append(f.refusals, refusal{field, err})
				} else {
					f.notef(field.Pos, "%s is computed where it is read, and never stored", field.Name)
				}
			}
		}
		known = known.After(s)
	}
	return filter(body, func(s ir.Stmt) bool {
		sweep, ok := s.(*ir.Sweep)
		return !ok || len(trimmed(sweep)) > 0
	})
}

// targetsOf lists the fields that s writes, each once.
func targetsOf(s *ir.Sweep) []*ir.Field {
	var fields []*ir.Field
	for _, st := range s.Stores {
		if !slices.Contains(fields, st.Field) {
			fields = append(fields, st.Field)
		}
	}
	return fields
}

// producer is the one sweep that writes a field, with only the stores to that field.
type producer struct {
	*ir.Sweep
	field *ir.Field
	box   region
}

// fuse rewrites body, whose first statement writes field, so that nothing reads field. If fresh is set,
// field is declared anew for each run of body.
func (f *fuser) fuse(field *ir.Field, body []ir.Stmt, fresh bool, known facts) error {
	s := body[0].(*ir.Sweep)
	box, ok := regionOf(s, field)
	p := producer{&ir.Sweep{Ranges: s.Ranges, Mask: s.Mask, Stores: storesTo(s, field)}, field, box}
	switch {
	case !ok:
		return errors.New("the cells that are written do not form a box")
	case canFault(p.Exprs()...):
		return errors.New("computing it may fault")
	case !fresh && (uses(f.varying, append(box.bounds(), s.Mask)...) || ir.AnyNode(ir.IsLoad, s.Mask)):
		return errors.New("its cells keep values from earlier passes of the loop")
	}
	fused := slices.Clone(body)
	fused[0] = withStores(s, filter(s.Stores, func(st ir.Store) bool { return st.Field != field }))
	if err := f.substitute(p, body, fused, known); err != nil {
		return err
	}
	extra := 0
	for i := range body {
		if fused[i] != body[i] {
			extra += cost(fused[i].(*ir.Sweep)) - cost(body[i].(*ir.Sweep))
		}
	}
	if extra > trafficCost*len(p.Stores) {
		return fmt.Errorf("computing it at each use would add about %d operations to a point", extra)
	}
	for i := range body {
		if fused[i] != body[i] {
			f.tally(body[i], -1)
			f.tally(fused[i], 1)
			body[i] = fused[i]
		}
	}
	return nil
}

// substitute puts in fused each sweep of body that reads p's field, with p's values in place of the loads.
func (f *fuser) substitute(p producer, body, fused []ir.Stmt, known facts) error {
	inputs := f.effectsOf(p.Sweep).Read
	var changed *ir.Field
	waiting := f.readers[p.field]
	for i := 0; i < len(body) && waiting > 0; i++ {
		effects := f.effectsOf(body[i])
		overwrites := func(st ir.Store) bool { return st.Accumulate && inputs[st.Field] }
		if s, ok := body[i].(*ir.Sweep); ok && i > 0 && effects.Read[p.field] && !slices.ContainsFunc(s.Stores, overwrites) {
			if changed != nil {
				return fmt.Errorf("%s changes before it is read", changed.Name)
			}
			reads := filter(analysis.Reads(s), func(a analysis.Access) bool { return a.Field == p.field })
			if !all(reads, func(a analysis.Access) bool { return p.suits(a, s) }) {
				return errors.New("it is not read once for each point, or not at plain subscripts")
			}
			if len(reads)*size(p.Exprs()...) > maxMergedNodes*len(p.Stores) {
				return errors.New("the sweep that reads it would grow too large")
			}
			consumer := p.into(s, known)
			if !p.box.nearlyFills(p.field) && tests(consumer) > tests(s) { // lowering expects such tests to pass
				return errors.New("only a part of it is written")
			}
			fused[i], waiting = consumer, waiting-1
		}
		for field := range effects.Written {
			if inputs[field] && (changed == nil || field.Name < changed.Name) {
				changed = field
			}
		}
		known = known.After(body[i])
	}
	if waiting > 0 {
		return errors.New("it is read by something other than the sweeps that follow in its block")
	}
	return nil
}

// tests counts the tests of subscripts in s.
func tests(s *ir.Sweep) int {
	return len(filter(slices.Collect(ir.Walk(s.Exprs()...)), func(e *ir.Expr) bool { return e.Op == ir.OpInside }))
}

// suits reports whether s computes about one value for each cell that it reads through a.
func (p producer) suits(a analysis.Access, s *ir.Sweep) bool {
	for axis, sub := range a.Subs {
		if len(p.Stores) > 1 && p.Stores[0].Subs[axis].Op == ir.OpConst && sub.Op != ir.OpConst {
			return false
		}
	}
	if cost(p.Sweep) <= 2 {
		return true
	}
	return all(s.Ranges, func(r ir.Range) bool { return uses([]*ir.Var{r.Index}, a.Subs...) }) &&
		len(s.Ranges)+len(a.Ranges) <= len(p.Ranges) && !ir.AnyNode(ir.IsLoad, a.Subs...) &&
		(len(a.Ranges) == 0 || !ir.AnyNode(ir.IsReduction, p.Exprs()...))
}

func (p producer) into(s *ir.Sweep, known facts) *ir.Sweep {
	s = ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Field != p.field {
			return e
		}
		return like(e.Named(p.field.Name), p.valueAt(e.Args))
	}).Sweep(s)
	return simplifiedSweep(s, known)
}

// valueAt returns the value that p leaves in the cell at subs.
func (p producer) valueAt(subs []*ir.Expr) *ir.Expr {
	zero := zeroOf(p.field.Elem)
	i := slices.IndexFunc(p.Stores, func(st ir.Store) bool {
		return slices.EqualFunc(st.Subs, subs, func(a, b *ir.Expr) bool { return a.Op != ir.OpConst || b.Op != ir.OpConst || ir.Equal(a, b) })
	})
	if i < 0 {
		return zero
	}
	point := map[*ir.Var]*ir.Expr{}
	for axis, sub := range p.Stores[i].Subs {
		if at, shift := indexOf(sub, p.Ranges); at >= 0 {
			point[p.Ranges[at].Index] = ir.Sub(subs[axis], shift)
		}
	}
	substitute := ir.Substitute(point)
	return ir.Select(ir.All(p.box.test(subs), substitute(p.Mask)), substitute(p.Stores[i].Value), zero)
}

// cost estimates the operations of one point of s, leaving out those on subscripts.
func cost(s *ir.Sweep) int {
	total, varies := 0, containing(ir.IsIndex)
	for e := range ir.Walk(s.PointExprs()...) {
		switch {
		case len(e.Args) == 0 || !varies(e) || !ir.IsLoad(e) && (e.Type == ir.I64 || e.Type == ir.Bool || e.Op == ir.OpSelect):
		case ir.IsReduction(e):
			total += 1000
		case e.Op == ir.OpQuo || e.Op == ir.OpSqrt || e.Op == ir.OpDiv || e.Op == ir.OpMod:
			total += 8
		case e.Op == ir.OpPow || ir.OpExp <= e.Op && e.Op <= ir.OpHypot:
			total += 30
		default:
			total++
		}
	}
	return total
}
