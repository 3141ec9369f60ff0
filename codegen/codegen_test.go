package codegen_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/codegen"
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime"
)

// The tests build generated code with a driver, which reads each argument from standard input as its
// length and its bytes, calls the kernel, and writes the fields' bytes back, or the error with status 1.

func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
}

// run returns the output of a command, which must succeed and have nothing to say.
func run(t *testing.T, folder string, env []string, name string, args ...string) []byte {
	t.Helper()
	var said bytes.Buffer
	command := exec.Command(name, args...)
	command.Dir, command.Env, command.Stderr = folder, append(os.Environ(), env...), &said
	output, err := command.Output()
	if err != nil || said.Len() > 0 {
		t.Fatalf("%v: %v\n%.3000s%.3000s", command, err, &said, output)
	}
	return output
}

func save(t *testing.T, folder string, files codegen.Files, err error) {
	t.Helper()
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// check compares a driver with the interpreter.
func (c testCase) check(t *testing.T, command ...string) {
	t.Helper()
	err := c.Check(func(in progen.Inputs) error {
		var input []byte
		add := func(data []byte) { input = append(binary.NativeEndian.AppendUint64(input, uint64(len(data))), data...) }
		for i, p := range in.Kernel.Params {
			cells := ir.Cells{Bytes: in.Args[i].Cells}
			if p.Scalar != nil {
				cells = ir.Cells{Elem: p.Scalar.Type, Bytes: make([]byte, p.Scalar.Type.Size())}
				cells.Set(0, in.Args[i].Value)
			}
			add(cells.Bytes)
		}
		for _, size := range in.Sizes {
			add(binary.NativeEndian.AppendUint64(nil, uint64(size)))
		}
		var said bytes.Buffer
		driver := exec.Command(command[0], command[1:]...)
		driver.Stdin, driver.Stderr = bytes.NewReader(input), &said
		output, err := driver.Output()
		if driver.ProcessState.ExitCode() == 1 && bytes.HasPrefix(output, []byte("case.stencil:")) {
			return &ir.Fault{Message: string(output)}
		} else if err != nil {
			return fmt.Errorf("%w: %.2000s%.2000s", err, output, &said)
		}
		for _, arg := range in.Args {
			output = output[copy(arg.Cells, output):]
		}
		return nil
	})
	if err != nil {
		t.Errorf("%v\n%s\n%s", err, c.Inputs, c.source)
	}
}

// driverInC is valid C++ too.
func driverInC(k *ir.Kernel, header []byte) []byte {
	var args, writes []string
	for i, p := range k.Params {
		if p.Field != nil {
			args = append(args, fmt.Sprintf("(%s *)args[%d]", cfamily.PublicType(p.Field.Elem), i))
			writes = append(writes, fmt.Sprintf("fwrite(args[%d], 1, bytes[%[1]d], stdout);", i))
		} else {
			args = append(args, fmt.Sprintf("*(%s *)args[%d]", cfamily.PublicType(p.Scalar.Type), i))
		}
	}
	for range k.Sizes {
		args = append(args, fmt.Sprintf("*(int64_t *)args[%d]", len(args)))
	}
	return fmt.Appendf(nil, `#include <stdio.h>
#include <stdlib.h>
#include "generated.h"
void *args[100];
uint64_t bytes[100];
int main(void) {
    for (int i = 0; fread(&bytes[i], 8, 1, stdin); i++) {
        if (fread(args[i] = malloc(bytes[i]), 1, bytes[i], stdin) != bytes[i]) return 2;
    }
    if (%s(%s)) return fputs(generated_error(NULL), stdout) >= 0;
    %s
}
`, regexp.MustCompile(`\nint (\w+)\(`).FindSubmatch(header)[1], strings.Join(args, ", "), strings.Join(writes, " "))
}

// toolchain builds the program "driver" from generated source and driver.c.
type toolchain struct {
	name   string
	target loop.Target
	build  string
	runner []string
}

const strict = " -Wall -Wextra generated.c driver.c -o driver -lm"

func (tc toolchain) compile(t *testing.T, c testCase, gpu *loop.Hardware) (driver string) {
	t.Helper()
	folder, build := t.TempDir(), strings.Fields(tc.build)
	files, err := codegen.Unit{Name: "generated", Kernels: []*ir.Kernel{c.kernel()}, GPU: gpu}.Source(tc.target, nil)
	save(t, folder, files, err)
	save(t, folder, codegen.Files{"driver.c": driverInC(c.kernel(), files["generated.h"])}, nil)
	run(t, folder, nil, build[0], build[1:]...)
	return filepath.Join(folder, "driver")
}

func (tc toolchain) test(t *testing.T, cases []testCase, gpu *loop.Hardware) {
	need(t, slices.Concat(strings.Fields(tc.build)[:1], tc.runner[:min(len(tc.runner), 1)])...)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.check(t, append(slices.Clip(tc.runner), tc.compile(t, c, gpu))...)
		})
	}
}

func TestC(t *testing.T) {
	t.Parallel()
	all := cases(t)
	for _, tc := range []toolchain{
		{name: "gcc", build: "gcc -O1 -march=native -fopenmp" + strict},
		{name: "clang", build: "clang -std=c11 -DSTENCILC_VECTOR_BYTES=16" + strict},
		{name: "arm64", build: "aarch64-linux-gnu-gcc -fopenmp" + strict, runner: []string{"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.test(t, all, nil) })
	}
}

func TestCRunsOnOlderProcessors(t *testing.T) {
	if goruntime.GOARCH != "amd64" {
		t.Skip("only x86-64 has several variants")
	}
	need(t, "gcc", "qemu-x86_64")
	t.Parallel()
	k, err := progen.Compile(fixed["steps"])
	if err != nil {
		t.Fatal(err)
	}
	c := testCase{"steps", fixed["steps"], largestCase(k)}
	driver := toolchain{build: "gcc -O2" + strict}.compile(t, c, nil)
	for _, cpu := range []string{"qemu64", "Haswell"} {
		c.check(t, "qemu-x86_64", "-cpu", cpu, driver)
	}
}

// device returns the hardware of a target's first device, or nil if there is none.
func device(o runtime.Options) *loop.Hardware {
	d, err := runtime.Open(o)
	if err != nil {
		return nil
	}
	defer d.Close()
	return new(d.Info().Hardware)
}

func needOpenCL(t *testing.T) {
	t.Helper()
	if exec.Command("gcc", "-E", "-include", "CL/cl.h", "-xc", os.DevNull).Run() != nil || device(runtime.Options{Target: "opencl"}) == nil {
		t.Skip("OpenCL's headers or a device are missing")
	}
}

func TestOpenCL(t *testing.T) {
	t.Parallel()
	needOpenCL(t)
	source := "const w = [" + strings.Repeat("0.5, 1.5, 4, ", 3000) + "7]\nkernel k(a: f64[N]) { a[i] = w[(9000 + i * i) % 9001] }"
	k, err := progen.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	all := append(cases(t), testCase{"table_past_constant_memory", source, largestCase(k)})
	toolchain{target: loop.OpenCL, build: "gcc" + strict + " -lOpenCL"}.test(t, all, nil)
}

func TestOpenCLWithoutF64(t *testing.T) {
	t.Parallel()
	needOpenCL(t)
	const source = "kernel k(a: f32[N], total: f32[]) { total[] = sum(a[i] for i) }"
	k, err := progen.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	stub, err := filepath.Abs("testdata/no_f64.c")
	if err != nil {
		t.Fatal(err)
	}
	c := testCase{"sum", source, largestCase(k)}
	tc := toolchain{target: loop.OpenCL, build: "gcc -Wl,--wrap=clGetDeviceInfo " + stub + strict + " -lOpenCL"}
	c.check(t, tc.compile(t, c, &loop.Hardware{LacksF64: true}))
	driver := exec.Command(tc.compile(t, c, nil))
	input, _ := binary.Append(nil, binary.NativeEndian, []uint64{8, 0, 8, 0, 8, 2}) // the lengths and the bytes of a, total and N
	driver.Stdin = bytes.NewReader(input)
	if said, _ := driver.Output(); !bytes.Contains(said, []byte("the device has no f64 arithmetic")) {
		t.Errorf("code for any device said %q", said)
	}
}

// TestCUDA only builds where there is no device.
func TestCUDA(t *testing.T) {
	need(t, "nvcc")
	t.Parallel()
	gpu, all := device(runtime.Options{Target: "cuda"}), cases(t)
	if gpu == nil {
		for _, c := range all {
			toolchain{target: loop.CUDA, build: "nvcc generated.cu driver.c -o driver"}.compile(t, c, nil)
		}
		return
	}
	tc := toolchain{target: loop.CUDA, build: "nvcc -arch=native generated.cu driver.c -o driver"}
	t.Run("any", func(t *testing.T) { tc.test(t, all, nil) })
	t.Run("this", func(t *testing.T) { tc.test(t, all, gpu) })
}

const driverInGo = `package main

import (
	"encoding/binary"
	"io"
	"os"
	"reflect"
	"unsafe"
)

func main() {
	kernel := reflect.ValueOf(kernels[os.Args[1]])
	var args []reflect.Value
	var fields [][]byte
	for i := 0; i < kernel.Type().NumIn(); i++ {
		var n int64
		binary.Read(os.Stdin, binary.NativeEndian, &n)
		param, cells := kernel.Type().In(i), unsafe.Pointer(&make([]uint64, n/8+1)[0])
		bytes := unsafe.Slice((*byte)(cells), n)
		io.ReadFull(os.Stdin, bytes)
		if param.Kind() == reflect.Slice {
			fields = append(fields, bytes)
			args = append(args, reflect.SliceAt(param.Elem(), cells, int(n)/int(param.Elem().Size())))
		} else {
			args = append(args, reflect.NewAt(param, cells).Elem())
		}
	}
	if err, ok := kernel.Call(args)[0].Interface().(error); ok {
		os.Stdout.WriteString(err.Error())
		os.Exit(1)
	}
	for _, field := range fields {
		os.Stdout.Write(field)
	}
}

var kernels = map[string]any{
`

func TestGoWithCgo(t *testing.T) {
	need(t, "gcc")
	t.Parallel()
	testGo(t, cases(t), "CGO_ENABLED=1", "CGO_CFLAGS=-Wall -Wextra -Wno-unused-parameter -march=native")
}

// TestPureGo takes more cases than the others, since it is quick and no other test runs its printer.
func TestPureGo(t *testing.T) {
	t.Parallel()
	folder := testGo(t, sample(t, max(*programs, 1), min(*every, 10)), "CGO_ENABLED=0")
	run(t, folder, []string{"CGO_ENABLED=0"}, "go", "vet")
	if unformatted := run(t, folder, nil, "gofmt", "-l", "."); len(unformatted) > 0 {
		t.Errorf("gofmt would change %s", unformatted)
	}
}

// testGo puts all the cases in one package, each as a file of its own, and returns its folder.
func testGo(t *testing.T, all []testCase, env ...string) string {
	need(t, "go", "gofmt")
	folder, driver := t.TempDir(), driverInGo
	for i, c := range all {
		k := *c.kernel()
		k.Name = fmt.Sprint("case", i)
		files, err := codegen.Unit{Name: k.Name, Kernels: []*ir.Kernel{&k}}.Go("main", false)
		save(t, folder, files, err)
		driver += fmt.Sprintf("\t\"%04d\": Case%[1]d,\n", i)
	}
	save(t, folder, codegen.Files{"main.go": []byte(driver + "}\n"), "go.mod": []byte("module driver\n\ngo 1.23\n")}, nil)
	run(t, folder, env, "go", "build", "-buildvcs=false", "-o", "driver")
	for i, c := range all {
		t.Run(c.name, func(t *testing.T) { c.check(t, filepath.Join(folder, "driver"), fmt.Sprintf("%04d", i)) })
	}
	return folder
}
