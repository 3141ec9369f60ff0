package pass_test

import (
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir/pass"
)

func TestOverwritten(t *testing.T) {
	for body, want := range map[string]bool{
		"b[y, x] = a[y, x]":                                          true,
		"b[y, x] = 0; repeat n { b[y, x] += a[y, x] }":               true,
		"a[y, x] = 1; forall y, x { b[y, x] = a[y, x] }":             true,
		"b[y, x] = a[y, x-1]":                                        false,
		"b[y, 0] = 1":                                                false,
		"b[y, 2*x] = 1":                                              false,
		"forall y, x in 0..X step 2 { b[y, x] = 1 }":                 false,
		"forall y, x if a[y, x] > 0 { b[y, x] = 1 }":                 false,
		"forall y, x in 0..y { b[y, x] = 1 }":                        false,
		"forall y { b[y, x] = a[y, x+1] }":                           false,
		"b[y, x] += a[y, x]":                                         false,
		"b[y, x] = b[0, 0]":                                          false,
		"a[y, x] = b[y, x]; b[y, x] = 0":                             false,
		"let corner = b[0, 0]; b[y, x] = corner":                     false,
		"repeat n { b[y, x] = 0 }":                                   false,
		"if n > 0 { b[y, x] = 0 }":                                   false,
		"repeat n { a[y, x] += 1 } until b[0, 0] > 0; b[y, x] = 0":   false,
		"if n > 0 { if b[0, 0] > 0 { a[y, x] = 0 } }; b[y, x] = 0.5": false,
	} {
		k, err := progen.Compile("kernel main(a, b: f64[Y, X], n: i64) { " + body + " }")
		if err != nil {
			t.Fatal(err)
		}
		if got := pass.Overwritten(k)[k.Params[1].Field]; got != want {
			t.Errorf("%s: got %t", body, got)
		}
	}
}
