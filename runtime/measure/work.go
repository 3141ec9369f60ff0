package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/runtime"
)

// Work is what one call does, counted on the source as it is written, whatever the schedule saves.
type Work struct {
	// Updates is the points that the sweeps visit. A sweep with no index counts the terms of its longest reduction.
	Updates float64
	// Flops counts each real or complex operator and function as one.
	Flops float64
	// Bytes counts, for each sweep, every cell that it reads once and every cell that it writes once.
	Bytes float64
}

// count takes the work from the model's description of the source. Where that has to guess how far
// loops go, it counts the updates by running the kernel, and scales the rest to match.
func count(ctx context.Context, d *data) (Work, error) {
	source, layout := d.team.Whole()
	sweeps := workload.Written(source, workload.Env{Values: layout.Values})
	work := Work{Updates: workload.Updates(sweeps)}
	for _, s := range sweeps {
		work.Flops += s.Runs * s.Nest.Iterations() * s.Flops().Total()
		work.Bytes += s.Runs * touched(s)
	}
	if IsPredictable(source) {
		return work, nil
	}
	updates, err := countByRunning(ctx, source, d)
	if err != nil {
		return Work{}, fmt.Errorf("counting the updates: %w", err)
	}
	scale := updates / max(work.Updates, 1)
	return Work{updates, work.Flops * scale, work.Bytes * scale}, nil
}

// touched is the bytes that one run of s reads, plus those that it writes.
func touched(s *workload.Sweep) (bytes float64) {
	for i, array := range s.Nest.Arrays {
		perIteration := map[bool]float64{}
		for _, access := range s.Nest.Accesses {
			if access.Array == i {
				perIteration[access.Write] += access.Cell
			}
		}
		for _, each := range perIteration {
			bytes += min(each*s.Nest.Iterations(), array.Bytes)
		}
	}
	return bytes
}

// IsPredictable reports whether the loops and branches of k depend on its sizes and scalars alone.
func IsPredictable(k *ir.Kernel) bool {
	varying := map[*ir.Var]bool{}
	varies := func(e *ir.Expr) bool {
		return ir.Contains(e, func(n *ir.Expr) bool {
			return n.Op == ir.OpLoad || n.Op.IsReduction() || n.Op == ir.OpVar && (varying[n.Var] || n.Var.Role == ir.Counter || n.Var.Role == ir.Index)
		})
	}
	for _, kernel := range k.Reachable() {
		for s := range ir.Statements(kernel.Body) {
			var control []*ir.Expr
			switch s := s.(type) {
			case *ir.Let:
				varying[s.Var] = varies(s.Value)
			case *ir.Sweep:
				for _, ranges := range swept(s) {
					control = append(control, ir.Bounds(ranges)...)
				}
			case *ir.Repeat, *ir.If, *ir.Call:
				control = ir.ExprsOf(s)
			}
			if r, ok := s.(*ir.Repeat); ok && r.Until != nil || slices.ContainsFunc(control, varies) {
				return false
			}
		}
	}
	return true
}

// swept lists the ranges of s or, if it has none, those of each outermost reduction and store in it.
func swept(s *ir.Sweep) [][]ir.Range {
	if len(s.Ranges) > 0 {
		return [][]ir.Range{s.Ranges}
	}
	all, free := [][]ir.Range{nil}, ir.FreeVars{}
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Op.IsReduction() && !slices.ContainsFunc(free.Of(e), func(v *ir.Var) bool { return v.Role == ir.Index }) {
			all = append(all, e.Ranges)
		}
	}
	for _, store := range s.Stores {
		all = append(all, store.Ranges)
	}
	return all
}

// tallyName is the field that an instrumented kernel counts in. No source can have the name.
const tallyName = "points swept"

func countByRunning(ctx context.Context, source *ir.Kernel, d *data) (float64, error) {
	counter, values, err := d.team.Compile(instrumenter{}.kernel(source), runtime.CompileOptions{Schedule: "plain", Brief: true})
	if err != nil {
		return 0, err
	}
	defer counter.Close()
	call, err := counter.Bind(d.fields, values)
	if err != nil {
		return 0, err
	}
	if _, err := d.time(ctx, call); err != nil {
		return 0, err
	}
	tally := ir.Cells{Elem: ir.I64, Bytes: make([]byte, ir.I64.Size())}
	err = call.Buffer(tallyName).Read(0, tally.Bytes)
	return float64(tally.Get(0).Int), err
}

// instrumenter maps kernels to copies that add the points of each sweep to a last parameter.
type instrumenter map[*ir.Kernel]*ir.Kernel

func (in instrumenter) kernel(k *ir.Kernel) *ir.Kernel {
	if in[k] == nil {
		counting, tally := *k, &ir.Field{Name: tallyName, Elem: ir.I64}
		in[k] = &counting
		counting.Params = append(slices.Clip(k.Params), ir.Param{Field: tally})
		counting.Body = in.block(k.Body, tally)
	}
	return in[k]
}

func (in instrumenter) block(body []ir.Stmt, tally *ir.Field) (counting []ir.Stmt) {
	for _, s := range body {
		switch original := s.(type) {
		case *ir.Sweep:
			most := ir.Int(0)
			for _, ranges := range swept(original) {
				most = ir.Max(most, points(ranges))
			}
			add := ir.Store{Field: tally, Value: ir.Add(tally.At(), most), Pos: original.Pos}
			counting = append(counting, &ir.Sweep{Stores: []ir.Store{add}, Pos: original.Pos})
		case *ir.Repeat:
			repeat := *original
			repeat.Body, s = in.block(original.Body, tally), &repeat
		case *ir.If:
			s = &ir.If{Cond: original.Cond, Then: in.block(original.Then, tally), Else: in.block(original.Else, tally), Pos: original.Pos}
		case *ir.Call:
			call := *original
			call.Kernel, call.Args, s = in.kernel(call.Kernel), append(slices.Clip(call.Args), ir.Arg{Field: tally}), &call
		}
		counting = append(counting, s)
	}
	return counting
}

// points returns the number of points in ranges: a product, or a sum where later bounds use an index.
func points(ranges []ir.Range) *ir.Expr {
	if len(ranges) == 0 {
		return ir.Int(1)
	}
	first, rest := ranges[0], points(ranges[1:])
	if !ir.Uses(rest, first.Index) {
		return ir.Mul(first.Count(), rest)
	}
	index := *first.Index
	sum := ir.New(ir.OpSum, ir.I64, ir.Substitute(map[*ir.Var]*ir.Expr{first.Index: index.Ref()})(rest))
	first.Index = &index
	sum.Ranges = []ir.Range{first}
	return sum
}
