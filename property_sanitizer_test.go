package stencilc_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/schedule"
)

// A sanitizer is a way to build a plan's C so that running it reports what comparing results can miss.
type sanitizer struct {
	flags []string
	// prelude goes before the source.
	prelude string
	// schedule picks a schedule, and threads is the fewest threads to run it on.
	schedule func(*rand.Rand) string
	threads  int64
}

// TestPropertyUnderSanitizers also tries narrower vectors and smaller caches than this machine has.
func TestPropertyUnderSanitizers(t *testing.T) {
	sanitizer{
		flags:    []string{"-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"},
		schedule: func(rng *rand.Rand) string { return anySchedule(loop.C, rng) },
		threads:  1,
	}.test(t)
}

// TestPropertyWithoutRaces finds missing waits between threads, which seldom change a result.
// Its code is scalar, because a vector may load cells of another thread into lanes that it then drops.
func TestPropertyWithoutRaces(t *testing.T) {
	sanitizer{
		flags:    []string{"-fsanitize=thread", "-pthread", "testdata/threads.c"},
		prelude:  "__INT64_TYPE__ slow_claim(__INT64_TYPE__ *, __INT64_TYPE__, int);\n#define __atomic_fetch_add slow_claim\n",
		schedule: func(rng *rand.Rand) string { return schedule.Random(loop.C, rng) + ",vector=1,grain=1" },
		threads:  2,
	}.test(t)
}

func (s sanitizer) test(t *testing.T) {
	program, err := s.build(t, []byte("int main(void) { return 0; }"))
	if err == nil {
		err = exec.CommandContext(t.Context(), program).Run()
	}
	if err != nil {
		t.Skipf("needs GCC with OpenMP and sanitizers that run here: %v", err)
	}
	forPrograms(t, 2, s.prepare)
}

// build compiles C source, with the other inputs given, to a new program. Any warning is an error.
func (s sanitizer) build(t *testing.T, source []byte, inputs ...string) (program string, err error) {
	program = filepath.Join(t.TempDir(), "program")
	strict := []string{"-O1", "-march=native", "-fopenmp", "-Wall", "-Wextra", "-Werror"}
	command := exec.CommandContext(t.Context(), "gcc", slices.Concat(strict, s.flags, inputs, []string{"-o", program, "-x", "c", "-", "-lm"})...)
	command.Stdin = strings.NewReader(s.prelude + string(source))
	if log, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %.2000s", err, log)
	}
	return program, nil
}

func (s sanitizer) prepare(t *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
	spec, hardware := s.schedule(rng), cpu.Describe().Hardware
	hardware.VectorBytes = max(16, hardware.VectorBytes>>rng.IntN(3))
	cache := int64(64) << rng.IntN(10)
	state := cfamily.Context{Threads: s.threads + rng.Int64N(4), CacheBytes: [3]int64{cache, 8 * cache, 16 * cache}}
	how := fmt.Sprintf("%d-byte vectors, caches %v, --threads %d --schedule '%s'", hardware.VectorBytes, state.CacheBytes, state.Threads, spec)
	plan, err := schedule.Lower(k, schedule.Options{Target: loop.C, Hardware: hardware, Spec: spec})
	if err != nil {
		return nil, how, err
	}
	program, err := s.build(t, cfamily.Library(plan), fmt.Sprint("-DCONTEXT_BYTES=", unsafe.Sizeof(state)), "testdata/piped.c")
	return func(ctx context.Context, in progen.Inputs) error { return runPiped(ctx, program, plan, state, in) }, how, err
}

// runPiped speaks the protocol of testdata/piped.c.
func runPiped(ctx context.Context, program string, plan *loop.Plan, state cfamily.Context, in progen.Inputs) error {
	stateBytes := unsafe.Slice((*byte)(unsafe.Pointer(&state)), unsafe.Sizeof(state))
	request := slices.Clone(stateBytes)
	slot := func(isField, word uint64) {
		request = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(request, isField), word)
	}
	for i, p := range in.Kernel.Params {
		if p.Field != nil {
			slot(1, uint64(len(in.Args[i].Cells)))
			request = append(request, in.Args[i].Cells...)
			continue
		}
		for _, word := range cfamily.Slots(p.Scalar.Type, in.Args[i].Value) {
			slot(0, word)
		}
	}
	for _, size := range in.Sizes {
		slot(0, uint64(size))
	}
	var log strings.Builder
	command := exec.CommandContext(ctx, program)
	command.Stdin, command.Stderr = bytes.NewReader(request), &log
	command.Env = append(command.Environ(), "ASAN_OPTIONS=detect_leaks=0:max_malloc_fill_size=1000000000:malloc_fill_byte=255", "TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0")
	reply, err := command.Output()
	if err != nil {
		return fmt.Errorf("%w: %.1500s", err, log.String())
	}
	status := cfamily.Status(reply[0])
	reply = reply[1+copy(stateBytes, reply[1:]):]
	for _, arg := range in.Args {
		reply = reply[copy(arg.Cells, reply):]
	}
	return state.Err(plan, status)
}
