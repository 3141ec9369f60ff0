package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

var (
	launcher  = flag.String("mpirun", "mpirun", "the launcher for the tests under MPI")
	everyRank = flag.Bool("every-rank", false, "run every example as C on 1 to 4 ranks, and not just some on 3")
)

// startMPI skips the test without MPI, and otherwise moves it to an empty folder. It returns the folder of examples.
func startMPI(t *testing.T) (examples string) {
	for _, tool := range []string{*launcher, "mpicc"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("needs ", tool)
		}
	}
	examples, _ = filepath.Abs("../../examples")
	t.Chdir(t.TempDir())
	t.Setenv("STENCILC_CACHE", t.TempDir())
	for _, name := range []string{"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"} {
		t.Setenv(name, "1")
	}
	t.Setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe") // as Open MPI 5 spells it
	t.Setenv("OMPI_MCA_pml", "ob1")                                     // these two spare seconds: of looking for networks, and of waiting to end a failed job
	t.Setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
	return examples
}

// launch runs a program on some ranks, or alone for 0, and returns all that it prints and its exit status.
func launch(t *testing.T, ranks int, args ...string) (output string, status int) {
	t.Helper()
	if ranks > 0 {
		args = append([]string{*launcher, "-n", strconv.Itoa(ranks)}, args...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // which the launcher passes on
	printed, err := command.CombinedOutput()
	if command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%v: %v\n%s", args, cmp.Or(ctx.Err(), err), printed)
	}
	return string(printed), command.ProcessState.ExitCode()
}

func mustLaunch(t *testing.T, ranks int, args ...string) string {
	t.Helper()
	output, status := launch(t, ranks, args...)
	if status != 0 {
		t.Fatalf("%v on %d ranks: status %d\n%s", args, ranks, status, output)
	}
	return output
}

func TestExamplesUnderMPI(t *testing.T) {
	examples := startMPI(t)
	// Rows of 2053 cells travel on their own, and shorter ones are packed.
	cases := map[string]string{
		"heat3d": "--split=Y=3,depth=3,overlap=on --size=Z=5,Y=23,X=2053", "wave3d": "--target=interp --split=Y=3 --size=Z=11,Y=13,X=17",
		"lbm2d": "--target=interp --split=X=3,depth=2,overlap=on", "poisson": "--target=interp", "spread": "--target=interp --split=KY=3",
		"grayscott": "--target=interp --set=steps=9 --size=Y=2,X=37 --split=Y=3",
	}
	ranks := []int{3}
	if *everyRank {
		paths, _ := filepath.Glob(examples + "/*.stencil")
		clear(cases)
		for _, path := range paths {
			cases[strings.TrimSuffix(filepath.Base(path), ".stencil")] = ""
		}
		ranks = []int{1, 2, 3, 4}
	}
	for name, flags := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareRanks(t, filepath.Join(examples, name+".stencil"), strings.Fields(flags), ranks)
		})
	}
}

// compareRanks runs a program on random arrays, alone and on ranks, and compares every field.
func compareRanks(t *testing.T, path string, flags []string, ranks []int) {
	k, err := (&sourceFlags{}).load(path)
	if err != nil {
		t.Fatal(err)
	}
	alone, split, values := []string{"stencilc", "run", path, "--target=c"}, []string{"--mpi"}, valueFlags{}
	for _, flag := range flags {
		if sizes, ok := strings.CutPrefix(flag, "--size="); ok {
			values.Size = append(values.Size, sizes)
		} else if strings.HasPrefix(flag, "--split") {
			split = append(split, flag)
		} else {
			alone = append(alone, flag)
		}
	}
	folder, layout := t.TempDir(), primeLayout(t, k, values)
	for _, p := range k.Params {
		if p.Scalar != nil && p.Scalar.Default == nil {
			alone = append(alone, "--set", p.Name()+"=1")
		} else if p.Field != nil {
			saveRandom(t, filepath.Join(folder, p.Name()), p.Field.Elem, layout.Extents[p.Field])
			alone = append(alone, "--in", p.Name()+"="+filepath.Join(folder, p.Name()))
		}
	}
	for _, n := range append([]int{0}, ranks...) {
		args := alone[:len(alone):len(alone)]
		for f := range layout.Extents {
			args = append(args, "--out", fmt.Sprint(f.Name, "=", filepath.Join(folder, f.Name), n))
		}
		if n > 0 {
			args = append(args, split...)
		}
		mustLaunch(t, n, args...)
		for f := range layout.Extents {
			compareArrays(t, fmt.Sprint(filepath.Join(folder, f.Name), n), filepath.Join(folder, f.Name+"0"), f.Elem)
		}
	}
}

// primeLayout gives the sizes that the flags leave open different primes.
func primeLayout(t *testing.T, k *ir.Kernel, flags valueFlags) *runtime.Layout {
	values, err := flags.values(k)
	if err != nil {
		t.Fatal(err)
	}
	for i, size := range k.Sizes {
		values.Sizes[size.Name] = cmp.Or(values.Sizes[size.Name], []int64{13, 17, 11, 19}[i])
	}
	for _, p := range k.Params {
		values.Scalars[p.Name()] = ir.Value{}
		if p.Field != nil {
			delete(values.Scalars, p.Name())
		}
	}
	layout, err := runtime.Resolve(k, nil, values)
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func saveRandom(t *testing.T, path string, elem ir.Type, shape []int64) {
	size := int64(elem.Size())
	for _, n := range shape {
		size *= n
	}
	cells, random := ir.Cells{Elem: elem.Part(), Bytes: make([]byte, size)}, rand.New(rand.NewPCG(1, uint64(len(path))))
	for i := range cells.Len() {
		cells.Set(i, ir.Value{Int: random.Int64N(40) - 10, Re: 0.05 + 0.05*random.Float64()})
	}
	if err := npy.Save(path, elem, shape, cells.Bytes); err != nil {
		t.Fatal(err)
	}
}

func compareArrays(t *testing.T, got, want string, elem ir.Type) {
	var arrays [2]ir.Cells
	for i, path := range []string{got, want} {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		arrays[i] = ir.Cells{Elem: elem.Part(), Bytes: file[bytes.IndexByte(file, '\n')+1:]}
	}
	if arrays[0].Len() != arrays[1].Len() {
		t.Fatalf("%s has %d cells, want %d", got, arrays[0].Len(), arrays[1].Len())
	}
	tolerance := map[bool]float64{true: 1e-4, false: 1e-12}[elem.Part() == ir.F32]
	for i := range arrays[1].Len() {
		if g, w := arrays[0].Get(i), arrays[1].Get(i); g.Int != w.Int || !(math.Abs(g.Re-w.Re) <= tolerance*(1+math.Abs(w.Re))) {
			t.Fatalf("cell %d of %s is %v, want %v", i, got, g, w)
		}
	}
}

// faulty reads outside u at the cell where, which only the last rank owns.
const faulty = `kernel faulty(u: f64[Y, X], where: i64 = 0, steps: i64 = 50) {
    var table: f64[4]
    repeat t in 0..steps {
        forall y in 1..Y-1, x in 0..X {
            u[y, x] = 0.5 * (u[y-1, x] + u[y+1, x]) + table[y == Y-2 && t == 30 ? where : 0]
        }
    }
}
`

func TestFailuresUnderMPI(t *testing.T) {
	startMPI(t)
	for name, text := range map[string]string{
		"faulty.stencil": faulty, "gather.stencil": "kernel k(a, b: f64[N], at: i32[N]) {\n    b[i] = a[at[i]]\n}\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run := "stencilc run faulty.stencil --mpi --target=interp --size=Y=30,X=3000 --split=Y=3,depth=2 --out u=kept"
	for _, c := range []struct {
		script, message string
		status          int
	}{
		{run + " --set where=7", "faulty.stencil:5:55: read outside field table: subscript 7", 1},
		{"stencilc bench gather.stencil --mpi --size N=9", "gather.stencil:2:5: this statement cannot be split", 1},
		{run + " --set steps=$((50 + ${OMPI_COMM_WORLD_RANK:-$PMI_RANK}))", "rank 1 has another program, other sizes or scalars", 1},
		{run + " --png u=nowhere/u.png", "cannot write nowhere/u.png", 1},
		{"MPICC=nothing " + run, `$MPICC is "nothing"`, 3},
		// The launcher reports a death, with a status of its own.
		{"test ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 1 && (sleep 0.7; kill -9 $$) & exec " + run + " --set steps=100000000", "", -1},
	} {
		if err := os.WriteFile("kept", []byte("old"), 0o666); err != nil {
			t.Fatal(err)
		}
		output, status := launch(t, 3, "sh", "-c", c.script)
		if status == 0 || c.status > 0 && (status != c.status || strings.Count(output, c.message) != 1) {
			t.Errorf("%s: got status %d and\n%s\nwant %d and one %q", c.script, status, output, c.status, c.message)
		}
		litter, _ := filepath.Glob(".stencilc-*")
		if kept, _ := os.ReadFile("kept"); string(kept) != "old" || len(litter) > 0 {
			t.Errorf("%s left %v, and an output of %d bytes", c.script, litter, len(kept))
		}
	}
}

func TestPicturesUnderMPI(t *testing.T) {
	startMPI(t)
	source := `kernel k(u: c64[Z, Y, X], side: u8[Z, X]) {
    u[z, y, x] = cplx(z + 3 * y, x * z)
    u[z, y, x] = u[z-1, y, x] + u[z, y+1, x-1]
    side[z, x] = u8(z * x)
}`
	if err := os.WriteFile("k.stencil", []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	planes := []string{"u", "u[:,0,:]", "u[:,:,-1]", "side"}
	for _, ranks := range []int{0, 4} {
		args := []string{"stencilc", "run", "k.stencil", "--target=interp", "--size=Z=5,Y=9,X=7"}
		for i, plane := range planes {
			args = append(args, fmt.Sprintf("--png=%s=%d-%d.png", plane, ranks, i))
		}
		if ranks > 0 {
			args = append(args, "--mpi", "--split=Y=2,X=2")
		}
		mustLaunch(t, ranks, args...)
	}
	for i, plane := range planes {
		want, _ := os.ReadFile(fmt.Sprintf("0-%d.png", i))
		if got, err := os.ReadFile(fmt.Sprintf("4-%d.png", i)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the picture of %s differs on ranks (%v)", plane, err)
		}
	}
}

func TestBenchCountsTheWholeCallUnderMPI(t *testing.T) {
	args := []string{"stencilc", "bench", startMPI(t) + "/poisson.stencil", "--target=interp", "--size=Y,X=12", "--set=limit=3", "--repeat=2", "--mpi"}
	if output := mustLaunch(t, 2, args...); strings.Count(output, "for 900 updates") != 1 || !strings.Contains(output, "ranks     2 on 1 node, split") {
		t.Errorf("got\n%s", output)
	}
}

func TestGeneratedCUnderMPI(t *testing.T) {
	driver, _ := filepath.Abs("testdata/mpi/main.c")
	startMPI(t)
	if err := os.WriteFile("faulty.stencil", []byte(faulty), 0o666); err != nil {
		t.Fatal(err)
	}
	mustLaunch(t, 0, "stencilc", "gen", "faulty.stencil", "--mpi", "--schedule=vector=1", "--split=Y=2,X=2")
	mustLaunch(t, 0, strings.Replace(*launcher, "mpirun", "mpicc", 1), "-Wall", "-Wextra", "-Werror", "-DSTENCILC_VECTOR_BYTES=16", "-I.", driver, "faulty.c", "-lm")
	if output := mustLaunch(t, 4, "./a.out"); strings.Count(output, "read outside field table: subscript 7") != 4 {
		t.Errorf("got\n%s", output)
	}
}
