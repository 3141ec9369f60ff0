package cfamily

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

func pointer(name string, t ir.Type) *ir.Var { return &ir.Var{Name: name, Type: t, Role: ir.Pointer} }

func do(name ir.Intrinsic, args ...*ir.Expr) loop.Stmt {
	return &loop.Do{Expr: loop.Intrinsic(name, ir.Void, 0, args...)}
}

func planOf(params []*ir.Var, body ...loop.Stmt) *loop.Plan {
	entry := &loop.Func{Name: "test", Params: params, Body: body}
	return &loop.Plan{Entry: entry, Funcs: []*loop.Func{entry}}
}

func TestPartialStoresTouchOnlyTheirLanes(t *testing.T) {
	var params []*ir.Var
	var body []loop.Stmt
	var want []byte
	const size = 128 * 8
	for _, elem := range []ir.Type{ir.U8, ir.I32, ir.F32, ir.F64} {
		for _, lanes := range []int{2, 4, 8, 16} {
			out := pointer("out", elem)
			ramp := ir.New(ir.OpAdd, ir.I32, loop.Intrinsic(loop.Iota, ir.I32, lanes), loop.Intrinsic(loop.Broadcast, ir.I32, lanes, ir.Number(ir.I32, 1)))
			value, cells := ir.Convert(elem, ir.Convert(ir.I32, ir.Convert(ir.U8, ramp))), make([]float64, size/elem.Size())
			for i, r := range [][2]int{{-3, 1}, {1, 99}, {lanes / 2, lanes/2 + 1}, {0, lanes}} {
				at := loop.Address(out.Ref(), ir.Int(32*i))
				if i == 3 && elem != ir.U8 {
					body = append(body, do(loop.Stream, at, value), do(loop.Drain))
				} else {
					body = append(body, do(loop.StoreLanes, at, value, ir.Int(r[0]), ir.Int(r[1])))
				}
				for lane := max(r[0], 0); lane < min(r[1], lanes); lane++ {
					cells[32*i+lane] = float64(lane + 1)
				}
			}
			for _, x := range cells {
				want, _ = binary.Append(want, binary.NativeEndian, map[ir.Type]any{ir.U8: uint8(x), ir.I32: int32(x), ir.F32: float32(x), ir.F64: x}[elem])
			}
			params = append(params, out)
		}
	}
	for _, tc := range []toolchain{gccNative, gccChecked, clangNative, clangAVX2, gccArm} {
		t.Run(fmt.Sprint(tc.cc, tc.flags), func(t *testing.T) {
			t.Parallel()
			if _, _, got := tc.run(t, planOf(params, body...), size); !slices.Equal(got, want) {
				t.Errorf("got\n%x\nwant\n%x", got, want)
			}
		})
	}
}

func TestThreadsPassAToken(t *testing.T) {
	out, counters := pointer("out", ir.I64), pointer("counters", ir.I64)
	turn, mode := &ir.Var{Name: "turn", Type: ir.I64}, &ir.Var{Name: "mode", Type: ir.I64}
	token := loop.Address(counters.Ref(), ir.Int(8))
	plan := planOf([]*ir.Var{out},
		&loop.Alloc{Var: counters, Extents: []*ir.Expr{ir.Int(1 << 10), ir.Int(1 << 9)}, Zero: true, Like: out},
		&loop.Parallel{Threads: loop.Intrinsic(loop.ThreadLimit, ir.I64, 0), Body: []loop.Stmt{
			&loop.Define{Var: mode, Value: loop.Intrinsic(loop.FlushTiny, ir.I64, 0, ir.Truth(true))},
			&loop.Define{Var: turn, Value: loop.Intrinsic(loop.Claim, ir.I64, 0, counters.Ref())},
			do(loop.Rendezvous),
			do(loop.Await, token, turn.Ref()),
			&loop.Store{Pointer: out.Ref(), Offset: ir.Int(0), Value: ir.Plus(ir.Add(ir.Mul(ir.Int(10), loop.At(out.Ref(), ir.Int(0))), turn.Ref()), 1)},
			do(loop.Publish, token, ir.Plus(turn.Ref(), 1)),
			do(loop.RestoreTiny, mode.Ref()),
		}},
		&loop.Release{},
		&loop.Poll{Done: ir.Int(1), Total: loop.Intrinsic(loop.CacheBytes, ir.I64, 0, ir.Int(2))},
	)
	for want, tc := range map[uint64]toolchain{123: gccNative, 1: gccChecked} {
		ctx, status, got := tc.run(t, plan, 8)
		if binary.NativeEndian.Uint64(got) != want || status != OK || ctx != (Context{Done: 1, Total: 2}) {
			t.Errorf("%v: got %v, status %d, context %+v", tc, got, status, ctx)
		}
	}
}

func TestPlansStop(t *testing.T) {
	out := pointer("out", ir.I64)
	first, second := &ir.Fault{Message: "first {}"}, &ir.Fault{Message: "second"}
	recursive := planOf([]*ir.Var{out}, &loop.Store{Pointer: out.Ref(), Offset: ir.Int(0), Value: ir.Plus(loop.At(out.Ref(), ir.Int(0)), 1)})
	recursive.Entry.Body = append(recursive.Entry.Body, &loop.Call{Func: recursive.Entry, TooDeep: second, Args: []*ir.Expr{out.Ref()}})
	huge := &loop.Alloc{Var: pointer("huge", ir.F64), Extents: []*ir.Expr{ir.Int(1 << 32), ir.Int(1 << 32)}}
	unread := &loop.Define{Var: &ir.Var{Name: "unread", Type: ir.I64}, Value: &ir.Expr{Op: ir.OpFault, Type: ir.I64, Fault: first, Args: []*ir.Expr{ir.Int(-7)}}}
	for want, plan := range map[string]*loop.Plan{
		"second":               recursive,
		ErrOutOfMemory.Error(): planOf([]*ir.Var{out}, huge, &loop.Release{}),
		"first -7":             planOf([]*ir.Var{out}, unread, &loop.Fail{Fault: second}),
	} {
		plan.Faults = []*ir.Fault{second, first}
		ctx, status, got := gccChecked.run(t, plan, 8)
		if err := ctx.Err(plan, status); err == nil || err.Error() != want {
			t.Errorf("got error %v, want %s", err, want)
		}
		if calls := binary.NativeEndian.Uint64(got); plan == recursive && calls != ir.MaxCallDepth+1 {
			t.Errorf("the kernel ran %d times", calls)
		}
	}
}

func TestNamesAndCommentsStayHarmless(t *testing.T) {
	var params []*ir.Var
	body := []loop.Stmt{&loop.Comment{Text: "*/ ends in \\\nor ??/\n\r#error \u202e\\ "}}
	for name := range strings.FieldsSeq("int int_ main linux NULL M_PI sin y0 f64x8 ctx sc_fault _ __asm__ α alpha 数 size_t errno") {
		v := pointer(name, ir.F64)
		params = append(params, v)
		body = append(body, &loop.Store{Pointer: v.Ref(), Offset: ir.Int(0), Value: ir.New(ir.OpCos, ir.F64, ir.New(ir.OpSin, ir.F64, loop.At(v.Ref(), ir.Int(0))))})
	}
	_, _, got := gccNative.run(t, planOf(params, body...), 8)
	if want, _ := binary.Append(nil, binary.NativeEndian, slices.Repeat([]float64{1}, len(params))); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
