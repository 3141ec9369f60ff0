package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// markScratch marks the local fields whose zeros are never read.
func markScratch(k *ir.Kernel, _ Options) {
	tested := readByUntil(k)
	reads := func(s *ir.Sweep) []analysis.Access {
		return append(analysis.Reads(s), analysis.Writes(withStores(s, filter(s.Stores, accumulates)))...)
	}
	k.Body = replaceBlocks(k.Body, facts{}, func(body []ir.Stmt, known facts) []ir.Stmt {
		for i, s := range body {
			if d, ok := s.(*ir.Declare); ok && !d.Scratch {
				f := d.Field
				box, rest, there, ok := firstWrite(f, body[i+1:], known)
				if ok && (box.covers(wholeOf(f), there) || !tested[f] && box.confines(f, rest, there, reads)) {
					body[i] = &ir.Declare{Field: f, Scratch: true}
				}
			}
			known = known.After(s)
		}
		return body
	})
}

// Overwritten returns the fields of k whose old cells are sure not to matter, because one sweep writes all
// of them before anything else touches the field. It does not need the normal form.
func Overwritten(k *ir.Kernel) map[*ir.Field]bool {
	overwritten, touched := map[*ir.Field]bool{}, map[*ir.Field]bool{}
	for _, s := range k.Body {
		sweep, plain := s.(*ir.Sweep)
		plain = plain && !slices.ContainsFunc(sweep.Ranges, hasStep) && all(sweep.Stores, func(st ir.Store) bool { return len(st.Ranges) == 0 })
		for f := range mentioned(s) {
			if plain && !touched[f] {
				box, _, known, ok := firstWrite(f, []ir.Stmt{s}, facts{})
				overwritten[f] = ok && box.covers(wholeOf(f), known)
			}
			touched[f] = true
		}
	}
	return overwritten
}

func readByUntil(k *ir.Kernel) map[*ir.Field]bool {
	var conds []*ir.Expr
	for s := range ir.Statements(k.Body) {
		if r, ok := s.(*ir.Repeat); ok {
			conds = append(conds, r.Until)
		}
	}
	return analysis.Loaded(conds...)
}

// firstWrite finds the sweep that overwrites a box of f before anything else in body touches f. It returns
// the box, the statements that may touch f afterwards, and the facts that hold there.
func firstWrite(f *ir.Field, body []ir.Stmt, known facts) (box region, rest []ir.Stmt, there facts, ok bool) {
	i := slices.IndexFunc(body, func(s ir.Stmt) bool { return mentions(f, s) })
	if i < 0 || analysis.Loaded(ir.ExprsOf(body[i])...)[f] {
		return nil, nil, known, false
	}
	known, rest = after(known, body[:i]), body[i+1:]
	switch s := body[i].(type) {
	case *ir.Sweep:
		if box, ok = regionOf(s, f); !ok && fills(s, f) {
			box, ok = wholeOf(f), true
		}
		return box, rest, known, ok && s.Mask == nil
	case *ir.Repeat:
		if !mentions(f, rest...) {
			return firstWrite(f, s.Body, known.Loop(s))
		}
	case *ir.If:
		if !mentions(f, slices.Concat(s.Else, rest)...) {
			return firstWrite(f, s.Then, known.Branch(s.Cond))
		}
	}
	return nil, nil, known, false
}

// fills reports whether s, if it has no mask, makes as many stores to f as that has cells. No two of them meet.
func fills(s *ir.Sweep, f *ir.Field) bool {
	stores := storesTo(s, f)
	made := ir.Int(len(stores))
	for _, r := range s.Ranges {
		made = ir.Mul(made, r.Count())
	}
	return made.Op == ir.OpConst && ir.Equal(made, f.Cells()) && all(stores, func(st ir.Store) bool { return st.Guard == nil && !st.Accumulate })
}

func mentions(f *ir.Field, body ...ir.Stmt) bool { return mentioned(body...)[f] }

// mentioned returns the fields that body reads, writes or passes to a kernel.
func mentioned(body ...ir.Stmt) map[*ir.Field]bool {
	fields := analysis.Loaded(bodyExprs(body)...)
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Sweep:
			for _, st := range s.Stores {
				fields[st.Field] = true
			}
		case *ir.Call:
			for _, a := range s.Args {
				fields[a.Field] = true
			}
		}
	}
	return fields
}

// reuseFields gives a local field the storage of one of the same shape that its block no longer needs.
// Inlined kernels would otherwise hold all of their fields at once.
func reuseFields(k *ir.Kernel, _ Options) {
	tested := readByUntil(k)
	k.Body = replaceBlocks(k.Body, facts{}, func(body []ir.Stmt, _ facts) []ir.Stmt {
		lastUse := map[*ir.Field]int{}
		for i, s := range body {
			for f := range mentioned(s) {
				lastUse[f] = i
			}
		}
		var result []ir.Stmt
		var held []*ir.Field
		shared := fieldMap{}
		for i, s := range body {
			d, ok := s.(*ir.Declare)
			if !ok || len(d.Field.Axes) == 0 || tested[d.Field] {
				result = append(result, s)
				continue
			}
			at := slices.IndexFunc(held, func(f *ir.Field) bool {
				return lastUse[f] < i && f.Elem == d.Field.Elem && sameExprs(f.Extents(), d.Field.Extents())
			})
			if at < 0 {
				result, held = append(result, s), append(held, d.Field)
				continue
			}
			shared[d.Field], lastUse[held[at]] = held[at], lastUse[d.Field]
			if !d.Scratch {
				result = append(result, clearing(d.Field))
			}
		}
		if len(shared) == 0 {
			return body
		}
		loads := ir.Rewrite(shared.load)
		return replace(result, facts{}, func(s ir.Stmt, _ facts) []ir.Stmt { return block(shared.targets(mapExprs(s, loads))) })
	})
}

// clearing returns the sweep that fills f with zeros.
func clearing(f *ir.Field) *ir.Sweep {
	return wholeOf(f).sweep(f.Pos, func(subs []*ir.Expr) []ir.Store { return []ir.Store{{Field: f, Subs: subs, Value: zeroOf(f.Elem)}} })
}
