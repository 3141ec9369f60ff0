package ir_test

import (
	"strings"
	"testing"

	"github.com/stencilc/stencilc/ir"
)

func TestVerifyFindsBrokenKernels(t *testing.T) {
	if err := ir.Verify(rowSums()); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(k *ir.Kernel, s *ir.Sweep){
		"is i64, not f64":            func(_ *ir.Kernel, s *ir.Sweep) { s.Stores[0].Value = ir.Int(1) },
		"+ of [f64 i64]":             func(_ *ir.Kernel, s *ir.Sweep) { s.Stores[0].Value = same(ir.OpAdd, f64(1), ir.Int(1)) },
		"% of [f64 f64]":             func(_ *ir.Kernel, s *ir.Sweep) { s.Stores[0].Value = same(ir.OpMod, f64(1), f64(1)) },
		"load of []":                 func(_ *ir.Kernel, s *ir.Sweep) { s.Stores[0].Subs = nil },
		"uses i, which is not in":    func(_ *ir.Kernel, s *ir.Sweep) { s.Stores[0].Value = s.Values[0].Args[0] },
		"uses N, which is not in":    func(k *ir.Kernel, _ *ir.Sweep) { k.Sizes = nil },
		"field a is not in scope":    func(k *ir.Kernel, _ *ir.Sweep) { k.Params = nil },
		"step of i is not positive":  func(_ *ir.Kernel, s *ir.Sweep) { s.Ranges[0].Step = ir.Int(0) },
		"wrong number of arguments":  func(k *ir.Kernel, _ *ir.Sweep) { k.Body = append(k.Body, &ir.Call{Kernel: k}) },
		"at belongs in a loop nest":  func(_ *ir.Kernel, s *ir.Sweep) { s.Mask = ir.New(ir.OpAt, ir.Bool) },
		"condition of an if is miss": func(k *ir.Kernel, _ *ir.Sweep) { k.Body = append(k.Body, &ir.If{}) },
	} {
		k := rowSums()
		spoil(k, k.Body[0].(*ir.Sweep))
		if err := ir.Verify(k); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
