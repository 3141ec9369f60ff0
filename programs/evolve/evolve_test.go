package evolve

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/stencilc/stencilc"
)

// must returns the value of a call that no test expects to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, target stencilc.Target) *stencilc.Device {
	t.Helper()
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: target, Threads: 1})
	if _, missing := errors.AsType[*stencilc.MissingError](err); missing {
		t.Skip(err)
	}
	t.Cleanup(must(device, err).Close)
	return device
}

func start(t *testing.T, target stencilc.Target, p *Problem, o Options) *Search {
	t.Helper()
	s := must(New(t.Context(), open(t, target), p, o))
	t.Cleanup(s.Close)
	return s
}

func advance(t *testing.T, s *Search, epoch int) Result {
	t.Helper()
	for s.Epoch() < epoch {
		if err := s.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return s.Best()
}

// mutants returns the trees that some generations without selection leave.
func mutants(c coding, trees, maxNodes int) []Tree {
	parents := plant(c, []Tree{{}})
	for generation := range 8 {
		b := &brood{dice: newDice(7, generation, 0)}
		b.breed(parents, 0, trees, maxNodes)
		parents = &b.forest
	}
	list := make([]Tree, trees)
	for i := range list {
		list[i] = parents.tree(int32(i))
	}
	return list
}

// coherenceOf follows the definition.
func coherenceOf(t *Table, tree Tree) float64 {
	var residuals []int
	for _, r := range t.Rows {
		residuals = append(residuals, (int(r.Z)+t.Modulus-tree.Value(r.X, t.Modulus))%t.Modulus)
	}
	var agree, total float64
	for i, a := range t.Rows {
		for j, b := range t.Rows[:i] {
			distance := 0
			for k := range a.X {
				distance += int(a.X[k] ^ b.X[k])
			}
			weight := math.Ldexp(1, -distance)
			if total += weight; residuals[i] == residuals[j] {
				agree += weight
			}
		}
	}
	return agree / total
}

func TestScoreFollowsTheDefinition(t *testing.T) {
	for _, c := range []struct {
		target                 stencilc.Target
		bits, modulus, samples int
		tolerance              float64
	}{
		{stencilc.Interp, 1, 2, 2, 0}, {stencilc.Interp, 9, 256, 20, 0}, {stencilc.Interp, 130, 2, 66, 1e-9},
		{stencilc.C, 33, 2, 130, 0}, {stencilc.C, 11, 5, 65, 0}, {stencilc.CUDA, 11, 5, 65, 0},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			p := must(HashProblem(c.bits, c.modulus, c.samples, 3))
			trees := mutants(p.coding(), 19, 31)
			for i, got := range must(Score(t.Context(), open(t, c.target), &p.Table, trees)) {
				if want := coherenceOf(&p.Table, trees[i]); !(math.Abs(got-want) <= c.tolerance) {
					t.Errorf("%s scores %v, want %v", trees[i].Formula(), got, want)
				}
			}
		})
	}
}

func TestReferenceCases(t *testing.T) {
	folder := os.Getenv("STENCILC_TESTDATA")
	if folder == "" {
		t.Skip("STENCILC_TESTDATA does not name the folder of reference data")
	}
	var file struct{ Cases []json.RawMessage }
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "evolve", "expected.json"))), &file); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, text := range file.Cases {
		var want struct {
			Packed     []uint8 `json:"z_packed"`
			Candidates []struct {
				Coherence float64
				Modular   *float64 `json:"coherence_mod"`
			}
		}
		table, trees, err := ReadCase(write(t, "case.json", string(text)))
		if err := errors.Join(err, json.Unmarshal(text, &want)); err != nil {
			t.Fatal(err)
		}
		for i, got := range must(Score(t.Context(), open(t, stencilc.C), table, trees)) {
			c := want.Candidates[i]
			if c.Modular != nil {
				c.Coherence = *c.Modular
			}
			if got != c.Coherence {
				t.Errorf("modulus %d: tree %d scores %v, want %v", table.Modulus, i, got, c.Coherence)
			}
		}
		for i, r := range table.Rows {
			if got := Hash(r.X, table.Modulus); got != want.Packed[i] {
				t.Errorf("%v hashes to %d, want %d", r.X, got, want.Packed[i])
			}
		}
	}
}

func TestHashPacksEveryBit(t *testing.T) {
	// The bytes are "ab" and 0x60, whose last five bits are padding.
	x := []uint8{0, 1, 1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1, 1}
	if got := Hash(x, 256); got != 0xd0 {
		t.Errorf("got %#x", got)
	}
}

func TestDefaultSearchGetsFar(t *testing.T) {
	p := must(HashProblem(8, 2, 64, 1))
	best := advance(t, start(t, stencilc.C, p, DefaultOptions()), 1000)
	if best.Coherence <= 0.88 || best.Coherence != coherenceOf(&p.Table, best.Tree) || best.Accuracy < 0.88 {
		t.Errorf("coherence %v, accuracy %v", best.Coherence, best.Accuracy)
	}
}

func TestSeedDecidesTheSearch(t *testing.T) {
	p, o := must(HashProblem(8, 2, 64, 1)), Options{Seed: 5, Survivors: 10, Offspring: 4, MaxNodes: 15}
	want := advance(t, start(t, stencilc.Interp, p, o), 12)
	for _, target := range []stencilc.Target{stencilc.C, stencilc.OpenCL, stencilc.CUDA} {
		t.Run(string(target), func(t *testing.T) {
			if diff := cmp.Diff(want, advance(t, start(t, target, p, o), 12)); diff != "" {
				t.Error(diff)
			}
		})
	}
	o.Seed++
	if cmp.Equal(want, advance(t, start(t, stencilc.Interp, p, o), 12)) {
		t.Error("another seed gives the same tree")
	}
}

func TestSurvivorsOfManyBroodsKeepTheirScores(t *testing.T) {
	p := must(HashProblem(8, 2, 64, 1))
	s := start(t, stencilc.C, p, Options{Seed: 1, Survivors: 300, Offspring: 30, MaxNodes: 5})
	advance(t, s, 20)
	for i, score := range s.scores {
		tree := s.survivors.tree(int32(i))
		if tree.Nodes() > 5 || s.scorer.coherence(score) != coherenceOf(&p.Table, tree) {
			t.Fatalf("survivor %d is %s, with the score %v", i, tree.Formula(), s.scorer.coherence(score))
		}
	}
}

func TestRecoversAPlantedPolynomial(t *testing.T) {
	const want = "1 + x4 + x0*x1 + x0*x3 + x1*x2 + x2*x3"
	for _, modulus := range []int{2, 3} {
		table := &Table{Modulus: modulus}
		for v := range 256 {
			x := make([]uint8, 8)
			for k := range x {
				x[k] = uint8(v >> k & 1)
			}
			table.Rows = append(table.Rows, Row{x, (1 + x[4] + (x[0]+x[2])*(x[1]+x[3])) % uint8(modulus)})
		}
		s := start(t, stencilc.C, must(table.Split(0.2, 128, 1)), DefaultOptions())
		best := advance(t, s, 100)
		if got, _ := best.Tree.Polynomial(modulus); got != want || best.Accuracy != 1 || *best.UnseenAccuracy != 1 {
			t.Errorf("modulus %d: got %s, with coherence %v", modulus, got, best.Coherence)
		}
	}
}

func TestSelection(t *testing.T) {
	for _, c := range []struct {
		keepClones         bool
		survivors, mutants []int64
		slots              []int
	}{
		{true, []int64{3, 5, 9}, []int64{9, 1, 9, 5}, []int{2, 3, 5}},
		{false, []int64{3, 5, 9}, []int64{9, 1, 9, 5}, []int{0, 6, 5}},
		{false, []int64{5, 5, 5}, []int64{1, 5, 1}, []int{5, 2, 4}},
	} {
		var slots []int
		for _, r := range (&selection{keepClones: c.keepClones}).best(c.survivors, c.mutants) {
			slots = append(slots, r.slot)
		}
		if !slices.Equal(slots, c.slots) {
			t.Errorf("%v: got %v", c, slots)
		}
	}
}

func TestMutationRates(t *testing.T) {
	const trees = 40000
	b := &brood{dice: newDice(1, 1, 0)}
	b.breed(plant(coding{8, 2}, []Tree{{}}), 0, trees, 255)
	var constants, coefficients, grown float64
	for i := range trees {
		tree := b.tree(int32(i))
		constants, grown = constants+float64(tree.Const), grown+float64(len(tree.Children)/2)
		for _, c := range tree.Coeffs {
			coefficients += float64(c) / 8
		}
	}
	// A rate p*U is a quarter on average, and half of what is added to a constant is 0.
	if got := []float64{2 * constants / trees, coefficients / trees, grown / trees}; slices.Min(got) < 0.24 || slices.Max(got) > 0.26 {
		t.Errorf("the rates are %v", got)
	}
}

func TestStencilComputesTheTree(t *testing.T) {
	p, device := must(HashProblem(5, 7, 20, 1)), open(t, stencilc.Interp)
	var x []int64
	for _, r := range p.Rows {
		for _, bit := range r.X {
			x = append(x, int64(bit))
		}
	}
	for _, tree := range append(mutants(p.coding(), 20, 31), Tree{Coeffs: make([]int, 5)}) {
		files, y := fstest.MapFS{"tree.stencil": {Data: []byte(tree.Stencil(7))}}, make([]int64, len(p.Rows))
		if err := must(device.Compile(files, "tree.stencil", stencilc.Options{})).Run(t.Context(), stencilc.Args{"x": x, "y": y}); err != nil {
			t.Fatal(err)
		}
		for i, r := range p.Rows {
			if want := tree.Value(r.X, 7); int(y[i]) != want {
				t.Fatalf("%s gives %d on %v, want %d", tree.Formula(), y[i], r.X, want)
			}
		}
	}
}

func TestCheckpoint(t *testing.T) {
	p, o, path := must(HashProblem(8, 2, 64, 1)), DefaultOptions(), filepath.Join(t.TempDir(), "saved")
	first, second := start(t, stencilc.C, p, o), start(t, stencilc.C, p, o)
	advance(t, first, 20)
	if err := errors.Join(first.Save(path), second.Resume(t.Context(), path)); err != nil || second.Epoch() != 20 {
		t.Fatal(second.Epoch(), err)
	}
	if diff := cmp.Diff(advance(t, first, 60), advance(t, second, 60)); diff != "" {
		t.Error(diff)
	}
	text := string(must(os.ReadFile(path)))
	if int64(len(text)) > second.mostSaved() {
		t.Errorf("the checkpoint has %d bytes, where %d were foreseen", len(text), second.mostSaved())
	}
	for want, spoilt := range map[string]string{
		"not a whole checkpoint": text[:len(text)/2],
		"format version 2":       strings.Replace(text, `"version":1`, `"version":2`, 1),
		"damaged":                strings.Replace(text, `"epoch":20`, `"epoch":21`, 1),
	} {
		wantError(t, second.Resume(t.Context(), write(t, "spoilt", spoilt)), want)
	}
	wantError(t, start(t, stencilc.Interp, must(HashProblem(8, 2, 8, 1)), o).Resume(t.Context(), path), "other rows")
	o.MaxNodes--
	wantError(t, start(t, stencilc.C, p, o).Resume(t.Context(), path), "at most 255 nodes")
}
