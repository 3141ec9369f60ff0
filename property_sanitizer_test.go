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

var strictFlags = []string{
	"-O1", "-march=native", "-fopenmp", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all",
}

// buildStrictly compiles C source, with the other inputs given, to a new program.
func buildStrictly(t *testing.T, source []byte, inputs ...string) (program string, err error) {
	program = filepath.Join(t.TempDir(), "program")
	command := exec.CommandContext(t.Context(), "cc", slices.Concat(strictFlags, inputs, []string{"-o", program, "-x", "c", "-", "-lm"})...)
	command.Stdin = bytes.NewReader(source)
	if log, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %.2000s", err, log)
	}
	return program, nil
}

// TestPropertyUnderSanitizers also tries narrower vectors and smaller caches than this machine has.
func TestPropertyUnderSanitizers(t *testing.T) {
	if _, err := buildStrictly(t, []byte("int main(void) { return 0; }")); err != nil {
		t.Skipf("needs a C compiler with OpenMP and sanitizers: %v", err)
	}
	forPrograms(t, 2, sanitized)
}

func sanitized(t *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
	spec, hardware := anySchedule(loop.C, rng), cpu.Describe().Hardware
	hardware.VectorBytes = max(16, hardware.VectorBytes>>rng.IntN(3))
	cache := int64(64) << rng.IntN(10)
	state := cfamily.Context{Threads: 1 + rng.Int64N(4), CacheBytes: [3]int64{cache, 8 * cache, 16 * cache}}
	how := fmt.Sprintf("%d-byte vectors, caches %v, --threads %d --schedule '%s'", hardware.VectorBytes, state.CacheBytes, state.Threads, spec)
	plan, err := schedule.Lower(k, schedule.Options{Target: loop.C, Hardware: hardware, Spec: spec})
	if err != nil {
		return nil, how, err
	}
	program, err := buildStrictly(t, cfamily.Library(plan), fmt.Sprint("-DCONTEXT_BYTES=", unsafe.Sizeof(state)), "testdata/piped.c")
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
	command.Env = append(command.Environ(), "ASAN_OPTIONS=detect_leaks=0:max_malloc_fill_size=1000000000:malloc_fill_byte=255")
	reply, err := command.Output()
	if err != nil {
		return fmt.Errorf("%w: %.600s", err, log.String())
	}
	status := cfamily.Status(reply[0])
	reply = reply[1+copy(stateBytes, reply[1:]):]
	for _, arg := range in.Args {
		reply = reply[copy(arg.Cells, reply):]
	}
	return state.Err(plan, status)
}
