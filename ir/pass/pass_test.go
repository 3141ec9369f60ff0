package pass_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/interp"
	"github.com/stencilc/stencilc/ir/pass"
)

var (
	programs  = flag.Int("programs", 25, "how many random programs of each family to try")
	firstSeed = flag.Int("seed", 0, "the seed of the first random program")
)

// expectation matches a line such as `// normal: 4 " * "`, which says how often a text occurs in the
// listing of the normal form, in the listing with second buffers, or in the notes.
var expectation = regexp.MustCompile(`(?m)^// (normal|buffered|notes): (\d+) "(.*)"$`)

func TestPrograms(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.stencil")
	if err != nil || len(paths) == 0 {
		t.Fatal("no programs:", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".stencil"), func(t *testing.T) {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			c, err := compile(string(source), false)
			if err != nil {
				t.Fatal(err)
			}
			texts := map[string]string{"normal": c.normal.String(), "buffered": c.buffered.String(), "notes": strings.Join(c.notes, "\n")}
			t.Logf("%s\n%s", texts["buffered"], texts["notes"])
			for _, m := range expectation.FindAllStringSubmatch(string(source), -1) {
				if got := strconv.Itoa(strings.Count(texts[m[1]], m[3])); got != m[2] {
					t.Errorf("%s has %q %s times, want %s", m[1], m[3], got, m[2])
				}
			}
			if err := c.agree(t.Context(), 20); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRandomPrograms(t *testing.T) {
	for name, family := range map[string]*rapid.Generator[string]{"general": progen.General(), "solvers": progen.Solvers()} {
		for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
			try := func(source string) error {
				c, err := compile(source, seed%4 == 0)
				if err != nil {
					return err
				}
				return c.agree(t.Context(), 4)
			}
			if source := family.Example(seed); try(source) != nil {
				source = progen.Shrink(source, func(s string) bool { err := try(s); return err != nil && !errors.Is(err, errSource) })
				t.Errorf("%s program %d: %v\n%s", name, seed, try(source), source)
			}
		}
	}
}

func TestFaultsKeepTheirPlaceAndValue(t *testing.T) {
	for _, body := range []string{
		"forall i in 0..X { a[i] = a[i+2] }",
		"forall i in -3..X { a[i] = 1 }",
		"a[0] = sum(a[j] for j in 1..X+3)",
		"repeat t in 0..2*X { a[t] = 1 }",
		"a[i] = div(7, i - 2)",
		"a[i] = 2**(1 - i)",
		"a[i] = max(a[j] for j in 0..i)",
		"forall i { let unused = a[i * i]; a[i] = 0 }",
		"var t: i64[X]; t[i] = a[a[i] - 1]",
		"last(a)",
	} {
		c, err := compile("kernel last(b: i64[N]) { b[N] = 1 }\nkernel k(a: i64[X]) { "+body+" }", false)
		if err != nil {
			t.Fatal(err)
		}
		run := func(k *ir.Kernel) error {
			return interp.Run(t.Context(), k, []interp.Arg{{Cells: make([]byte, 5*8)}}, []int64{5})
		}
		if got, want := run(c.normal), run(c.source); want == nil || fmt.Sprint(got) != want.Error() {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

type compiled struct {
	source, normal, buffered *ir.Kernel
	notes                    []string
}

var errSource = errors.New("the front end refuses the program")

func compile(source string, plain bool) (c compiled, err error) {
	if c.source, err = progen.Compile(source); err != nil {
		return c, errors.Join(errSource, err)
	}
	listing := c.source.String()
	o := pass.Options{Plain: plain, Note: func(_ ir.Pos, text string) { c.notes = append(c.notes, text) }}
	if c.normal, err = pass.Run(c.source, o); err != nil {
		return c, err
	}
	if c.buffered, err = pass.Run(c.source, pass.Options{Plain: plain, Dump: func(_, _ string) {}}); err != nil {
		return c, err
	}
	if c.source.String() != listing || c.buffered.String() != c.normal.String() {
		return c, errors.New("the passes change their input, or do not give the same result twice")
	}
	for _, k := range c.buffered.Reachable() {
		k.Body = withBuffers(k.Body, analysis.Facts{})
		err = errors.Join(err, checkHazardFree(k.Body, analysis.Facts{}))
	}
	return c, errors.Join(err, checkNormal(c.normal), ir.Verify(c.buffered))
}

// withBuffers calls Rotate and Stage as lowering does.
func withBuffers(body []ir.Stmt, facts analysis.Facts) []ir.Stmt {
	var result []ir.Stmt
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			result = append(result, pass.Stage(s, facts)...)
		case *ir.Repeat:
			before, loop, after := pass.Rotate(s, facts)
			loop.Body = withBuffers(loop.Body, facts.Loop(loop))
			result = slices.Concat(result, before, []ir.Stmt{loop}, after)
		case *ir.If:
			result = append(result, &ir.If{Cond: s.Cond, Then: withBuffers(s.Then, facts.Branch(s.Cond)), Else: withBuffers(s.Else, facts.Branch(ir.Not(s.Cond)))})
		default:
			result = append(result, s)
		}
		facts = facts.After(s)
	}
	return result
}

func checkHazardFree(body []ir.Stmt, facts analysis.Facts) (err error) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			if hazards := analysis.Hazards(s, facts); len(hazards) > 0 {
				return fmt.Errorf("%s: a hazard on %s is left", s.Pos, hazards[0].Name)
			}
		case *ir.Repeat:
			err = errors.Join(err, checkHazardFree(s.Body, facts.Loop(s)))
		case *ir.If:
			err = errors.Join(err, checkHazardFree(s.Then, facts.Branch(s.Cond)), checkHazardFree(s.Else, facts.Branch(ir.Not(s.Cond))))
		}
		facts = facts.After(s)
	}
	return err
}

// checkNormal holds k against the package's description of the normal form.
func checkNormal(k *ir.Kernel) (err error) {
	require := func(ok bool, rule string) {
		if !ok {
			err = errors.New("not in the normal form: " + rule)
		}
	}
	stepped := func(r ir.Range) bool { return r.Step != nil }
	for _, k := range k.Reachable() {
		for s := range ir.Statements(k.Body) {
			sweep, isSweep := s.(*ir.Sweep)
			for e := range ir.Walk(ir.ExprsOf(s)...) {
				require(!e.Type.IsComplex(), "a complex value")
				require(isSweep || !e.Op.IsReduction(), "a reduction on the host")
				require(!slices.ContainsFunc(e.Ranges, stepped), "a reduction with a step")
				require(e.Field == nil || !slices.ContainsFunc(e.Field.Axes, func(a ir.Axis) bool { return a.Rule != ir.NoRule }), "a rule")
			}
			if !isSweep {
				continue
			}
			require(!slices.ContainsFunc(sweep.Ranges, stepped), "a sweep with a step")
			for i := pass.Box(sweep); i < len(sweep.Ranges); i++ {
				require(pass.Box(&ir.Sweep{Ranges: sweep.Ranges[i:]}) == 0, "a box range after a serial one")
			}
			for _, st := range sweep.Stores {
				require(len(st.Ranges) == 0, "a store with ranges")
				require(st.Accumulate == sweep.Stores[0].Accumulate, "plain stores beside accumulations")
				require(!st.Accumulate || !analysis.Loaded(sweep.Exprs()...)[st.Field], "an accumulation whose field is read")
			}
		}
	}
	return err
}

// agree runs the three kernels on random inputs. They must give the same fields, or all report a fault;
// after the passes that must be one of their explicit faults, and not one that the interpreter finds.
func (c compiled) agree(ctx context.Context, samples uint64) error {
	for seed := range samples {
		in := progen.Sample(c.source, rand.New(rand.NewPCG(seed, 1)), 400)
		want := in.Clone()
		fault := interp.Run(ctx, c.source, want.Args, want.Sizes)
		for _, k := range []*ir.Kernel{c.normal, c.buffered} {
			got := in.Clone()
			err := interp.Run(ctx, k, got.RealArgs(), got.Sizes)
			switch {
			case fault == nil && err == nil:
				err = progen.Compare(got, want)
			case fault != nil && err == nil:
				err = fmt.Errorf("lost the fault %w", fault)
			case fault != nil && reportedBy(k, err):
				err = nil
			}
			if err != nil {
				return fmt.Errorf("with %s: %w\n%s", in, err, k)
			}
		}
	}
	return nil
}

// reportedBy reports whether err comes from an OpFault or an assert of k.
func reportedBy(k *ir.Kernel, err error) bool {
	matches := func(f *ir.Fault) bool {
		before, after, _ := strings.Cut(f.Error(), ir.FaultValue)
		return strings.HasPrefix(err.Error(), before) && strings.HasSuffix(err.Error(), after)
	}
	for _, k := range k.Reachable() {
		for s := range ir.Statements(k.Body) {
			if a, ok := s.(*ir.Assert); ok && matches(a.Fault) {
				return true
			}
			for e := range ir.Walk(ir.ExprsOf(s)...) {
				if e.Op == ir.OpFault && matches(e.Fault) {
					return true
				}
			}
		}
	}
	return false
}

func BenchmarkRun(b *testing.B) {
	for _, name := range []string{"lbm", "box", "wave", "fdtd", "multigrid"} {
		source, err := os.ReadFile(filepath.Join("testdata", name+".stencil"))
		if err != nil {
			b.Fatal(err)
		}
		k, err := progen.Compile(string(source))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := pass.Run(k, pass.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
