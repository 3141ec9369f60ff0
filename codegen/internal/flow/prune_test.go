package flow

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

func TestPruneKeepsATotalWhoseTermMayFault(t *testing.T) {
	total := &ir.Var{Name: "total", Type: ir.I64}
	define := &loop.Define{Var: total, Value: ir.Int(0)}
	add := &loop.Assign{Var: total, Value: ir.Add(total.Ref(), &ir.Expr{Op: ir.OpFault, Type: ir.I64, Fault: &ir.Fault{}})}
	got, read := Prune([]loop.Stmt{define, add})
	if diff := cmp.Diff([]loop.Stmt{define, &loop.Do{Expr: total.Ref()}, add}, got); diff != "" || len(read) > 0 {
		t.Errorf("%s, and it reads %v", diff, read)
	}
}

func TestPruneMentionsAnArrayThatIsOnlyStoredTo(t *testing.T) {
	array := &loop.Array{Var: &ir.Var{Name: "cells", Type: ir.I64, Role: ir.Pointer}, Len: 1}
	store := &loop.Store{Pointer: array.Var.Ref(), Offset: ir.Int(0), Value: ir.Int(1)}
	got, _ := Prune([]loop.Stmt{array, store})
	if diff := cmp.Diff([]loop.Stmt{array, &loop.Do{Expr: array.Var.Ref()}, store}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPruneKeepsOnlyEffects(t *testing.T) {
	number := func(name string) *ir.Var { return &ir.Var{Name: name, Type: ir.I64} }
	outer, feeder, total := number("outer"), number("feeder"), number("total")
	fault := &ir.Expr{Op: ir.OpFault, Type: ir.I64, Fault: &ir.Fault{}, Args: []*ir.Expr{outer.Ref()}}
	branch := &loop.If{Cond: ir.Truth(true), Then: []loop.Stmt{
		&loop.Assign{Var: total, Value: ir.Add(total.Ref(), feeder.Ref())},
		&loop.Assign{Var: total, Value: fault},
	}}
	got, read := Prune([]loop.Stmt{
		&loop.Define{Var: feeder, Value: number("unread").Ref()},
		&loop.Define{Var: total, Value: ir.Int(0)},
		branch,
	})
	if diff := cmp.Diff([]loop.Stmt{&loop.If{Cond: branch.Cond, Then: []loop.Stmt{&loop.Do{Expr: fault}}}}, got); diff != "" {
		t.Error(diff)
	}
	if len(read) != 1 || !read[outer] || len(branch.Then) != 2 {
		t.Errorf("read %v, and left %d statements in the original", read, len(branch.Then))
	}
}
