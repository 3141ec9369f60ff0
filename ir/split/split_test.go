package split_test

import (
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/split"
)

// That split programs compute the right cells is held by TestPropertyOnRanks, in the root package.

// analyse gives every size of source the value 96, and every scalar 12.
func analyse(t *testing.T, source string) (*split.Analysis, map[*ir.Var]ir.Value, error) {
	t.Helper()
	k, err := progen.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	values := map[*ir.Var]ir.Value{}
	for _, size := range k.Sizes {
		values[size] = ir.Value{Int: 96}
	}
	for _, p := range k.Params {
		values[p.Scalar] = ir.Value{Int: 12}
	}
	delete(values, nil)
	a, err := split.Analyse(k, split.Options{Values: values})
	return a, values, err
}

func TestDirections(t *testing.T) {
	for source, want := range map[string]string{
		"kernel k(f: f64[9, Y, X]) { f[0, y, x] = f[8, y-1, x+1] }":                                     "Y X",
		"kernel k(a, b: f64[M, N, N]) { b[k, j, i] = a[k, j-1, i] }":                                    "M a_1 a_2",
		"kernel k(a, b: f64[Y, X], at: i32[Y, X]) { b[y, x] = a[at[y, x], x] }":                         "X",
		"kernel k(prices: f64[M], at: i32[N], b: f64[N]) { b[i] = prices[at[i]] }":                      "M N",
		"kernel k(force, place: f64[N]) { force[i] = sum(place[j] - place[i] for j) }":                  "N",
		"kernel k(c: f64[M, N], a: f64[M, K], b: f64[K, N]) { c[m, n] = sum(a[m, k] * b[k, n] for k) }": "M N K",
		"kernel k(s: f64[]) { repeat 5 { s[] = 2 * s[] + 1 } }":                                         "",
	} {
		a, _, err := analyse(t, source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		var names []string
		for _, d := range a.Directions {
			names = append(names, d.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestRefusalsNameTheStatement(t *testing.T) {
	for source, want := range map[string]string{
		"kernel k(a, b: f64[N], at: i32[N]) {\n a[i] = 2 * a[i]\n b[i] = a[at[i]]\n}":                                     "case.stencil:3:2: this statement cannot be split over ranks: it reads a at places that depend on data",
		"kernel k(a: f64[N]) {\n a[i] = a[N-1-i]\n}":                                                                      "case.stencil:2:2: this statement cannot be split over ranks: it reads a at places that are not a short, fixed distance",
		"kernel rows(m: f64[R, C]) { m[r, c] = r }\nkernel k(a: f64[N]) {\n a[i] = 1\n rows(reshape(a, 2, div(N, 2)))\n}": "case.stencil:4:2: this call cannot be split over ranks: rows sees a under another shape",
	} {
		if _, _, err := analyse(t, source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestMessagesOfTheMiddleRank(t *testing.T) {
	const (
		star = "u[y, x] = u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]"
		face = 32 * 8 // bytes
	)
	for name, c := range map[string]struct {
		body            string
		depth           int64 // or 0 for a program that is not deep
		messages, bytes float64
	}{
		"a star needs no corners":                {"repeat steps { " + star + " }", 0, 12 * 4, 12 * 4 * face},
		"a diagonal needs one":                   {"repeat steps { u[y, x] = u[y-1, x-1] }", 0, 12 * 3, 12 * (2*face + 8)},
		"an upwind read needs one side":          {"repeat steps { u[y, x] = u[y-2, x] }", 0, 12, 12 * 2 * face},
		"what is only read travels once":         {"repeat steps { u[y, x] = u[y, x] + c[y+1, x] }", 0, 1, face},
		"a halo that is fresh does not travel":   {"s[] = sum(u[y+1, x] for y, x); c[y, x] = u[y+1, x] * s[]", 0, 1 + 2, face + 2*8},
		"a deep halo serves several steps":       {"repeat steps { u[y, x] = u[y, x] + c[y-1, x]; c[y, x] = u[y, x] }", 4, 3 * 2, 0},
		"a receiver leaves the halo deep":        {"repeat t in 0..steps { u[y, x] = u[y-1, x]; trace[t] = u[50, 50] }", 12, 1 + 4, 0},
		"a histogram sends only its bins":        {"forall y, x { trace[i64(u[y, x])] += c[y, x] }", 0, 2, 2 * 12 * 8},
		"a loop without neighbours sends little": {"repeat steps { u[y, x] = u[y, x] * c[y, x] }", 4, 0, 0},
	} {
		a, values, err := analyse(t, "kernel k(u, c: f64[Y, X], s: f64[], trace: f64[steps], steps: i64) { "+c.body+" }")
		if err != nil {
			t.Fatal(err)
		}
		p, err := a.Split(a.Directions[:2], c.depth > 0)
		if err != nil {
			t.Fatal(err)
		}
		var messages, bytes float64
		for _, sent := range p.Load(p.Rank(values, split.Layout{Parts: []int64{3, 3}, Depth: max(c.depth, 1)}, 4).Values).Sent {
			messages, bytes = messages+sent.Messages, bytes+sent.Bytes
		}
		if messages != c.messages || c.bytes > 0 && bytes != c.bytes {
			t.Errorf("%s: got %g messages of %g bytes, want %g of %g", name, messages, bytes, c.messages, c.bytes)
		}
	}
}

func TestASumOfTheGridStopsTimeBlocking(t *testing.T) {
	for body, blocked := range map[string]bool{
		"u[y, x] = 0.5 * u[y, x]":                   true,
		"u[y, x] = u[y, x] / sum(u[j, i] for j, i)": false,
	} {
		a, values, err := analyse(t, "kernel k(u: f64[Y, X], steps: i64) { repeat steps { "+body+" } }")
		if err != nil {
			t.Fatal(err)
		}
		whole, err := a.Split(nil, false)
		if err != nil {
			t.Fatal(err)
		}
		if load := whole.Load(whole.Rank(values, split.Layout{Depth: 1}, 0).Values); load.Blocked < load.Streamed != blocked {
			t.Errorf("%s: %g of %g bytes reach memory, want blocked to be %t", body, load.Blocked, load.Streamed, blocked)
		}
	}
}
