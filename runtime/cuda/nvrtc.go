package cuda

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/cache"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// nvrtc is NVIDIA's run-time compiler, version 11.2 or later.
type nvrtc struct {
	Version        dl.Func `c:"nvrtcVersion"`
	NumArchs       dl.Func `c:"nvrtcGetNumSupportedArchs"`
	Archs          dl.Func `c:"nvrtcGetSupportedArchs"`
	CreateProgram  dl.Func `c:"nvrtcCreateProgram"`
	DestroyProgram dl.Func `c:"nvrtcDestroyProgram"`
	CompileProgram dl.Func `c:"nvrtcCompileProgram"`
	LogSize        dl.Func `c:"nvrtcGetProgramLogSize"`
	Log            dl.Func `c:"nvrtcGetProgramLog"`
	CUBINSize      dl.Func `c:"nvrtcGetCUBINSize"`
	CUBIN          dl.Func `c:"nvrtcGetCUBIN"`
	PTXSize        dl.Func `c:"nvrtcGetPTXSize"`
	PTX            dl.Func `c:"nvrtcGetPTX"`

	major, minor int32
}

func (n *nvrtc) String() string { return fmt.Sprintf("NVRTC %d.%d", n.major, n.minor) }

// nvrtcNames lists where NVRTC may be: toolkits that the environment names, the system's search path,
// and the default toolkit.
func nvrtcNames() []string {
	pattern, names := "libnvrtc.so*", []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"}
	if runtime.GOOS == "windows" {
		pattern, names = "nvrtc64_*_0.dll", []string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"}
	}
	under := func(roots ...string) (found []string) {
		for _, root := range slices.DeleteFunc(roots, func(root string) bool { return root == "" }) {
			for _, folder := range []string{"lib64", "lib", "bin", "bin/x64", "Library/bin"} {
				matches, _ := filepath.Glob(filepath.Join(root, folder, pattern))
				found = append(found, matches...)
			}
		}
		return found
	}
	return slices.Concat(under(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX")), names, under("/usr/local/cuda*"))
}

// findNVRTC returns the first compiler whose code a driver of that major version can run.
func findNVRTC(driverMajor int32) (*nvrtc, error) {
	cause := "NVRTC, the CUDA compiler library, was not found"
	for _, name := range nvrtcNames() {
		library, err := dl.Open(name)
		n := new(nvrtc)
		if err != nil || library.Resolve(n) != nil {
			continue
		}
		n.Version.Call(uintptr(unsafe.Pointer(&n.major)), uintptr(unsafe.Pointer(&n.minor)))
		if n.major > driverMajor {
			cause = fmt.Sprintf("%s is too new for a driver of CUDA %d", n, driverMajor)
			continue
		}
		if filepath.IsAbs(name) {
			// NVRTC asks for its other half by name alone, which finds it if it is loaded already.
			builtins, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*nvrtc-builtins*"))
			_, _ = dl.Open(builtins...)
		}
		return n, nil
	}
	return nil, &driver.MissingError{
		Target: driver.CUDA, Cause: cause,
		Remedy: "install the CUDA toolkit or conda-forge's cuda-nvrtc, in a version that the driver supports, and point CUDA_HOME at it",
	}
}

// Compile returns the code of a CUDA plan for an architecture such as 90. It needs NVRTC, but no GPU or driver.
func Compile(plan *loop.Plan, architecture int) ([]byte, error) {
	n, err := findNVRTC(math.MaxInt32)
	if err != nil {
		return nil, err
	}
	return n.image([]byte(driver.Print(plan).Source), architecture)
}

// images compiles kernels, on all cores. Each is cached by itself, so schedules share those that they have in common.
func (n *nvrtc) images(kernels []driver.Kernel, architecture int) ([][]byte, error) {
	images := make([][]byte, len(kernels))
	return images, parallel.Each(len(kernels), func(i int) (err error) {
		images[i], err = n.image([]byte(kernels[i].Source), architecture)
		return err
	})
}

// nearest returns the latest architecture that the compiler knows and whose code a GPU can run.
func (n *nvrtc) nearest(architecture int) (int, error) {
	var count int32
	n.NumArchs.Call(uintptr(unsafe.Pointer(&count)))
	known := make([]int32, count+1)
	n.Archs.Call(uintptr(unsafe.Pointer(&known[0])))
	nearest := int(slices.Max(slices.DeleteFunc(known, func(a int32) bool { return int(a) > architecture })))
	if nearest == 0 {
		return 0, &driver.MissingError{
			Target: driver.CUDA, Cause: fmt.Sprintf("%s no longer compiles for sm_%d", n, architecture),
			Remedy: "install an older CUDA toolkit, and point CUDA_HOME at it",
		}
	}
	return nearest, nil
}

// image returns source as a cubin, from the cache if it is there. For a GPU that is newer than the compiler
// it returns PTX, which the driver finishes.
func (n *nvrtc) image(source []byte, architecture int) ([]byte, error) {
	nearest, err := n.nearest(architecture)
	if err != nil {
		return nil, err
	}
	target, size, get := "sm_", n.CUBINSize, n.CUBIN
	if nearest != architecture {
		target, size, get = "compute_", n.PTXSize, n.PTX
	}
	options := []string{"--gpu-architecture=" + target + strconv.Itoa(nearest), "--std=c++17"}
	entry := cache.For(".cubin", source, append(options, n.String())...)
	if image, ok := entry.Read(); ok {
		return image, nil
	}
	started.Do(func() { n.start(options) })
	program, err := n.compile(source, options)
	if err != nil {
		return nil, err
	}
	defer n.destroy(program)
	image := output(program, size, get)
	entry.Write(image)
	return image, nil
}

var started sync.Once

// start gets NVRTC's first compilation over with. In version 13.0 that leaves the handlers of SIGINT and SIGTERM
// off Go's signal stack, and either signal would then crash the process.
func (n *nvrtc) start(options []string) {
	defer dl.KeepSignals()()
	if program, err := n.compile(nil, options); err == nil {
		n.destroy(program)
	}
}

func (n *nvrtc) compile(source []byte, options []string) (program uintptr, err error) {
	if code := n.CreateProgram.Call(uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dl.String(string(source)))),
		uintptr(unsafe.Pointer(dl.String("kernels.cu"))), 0, 0, 0); code != 0 {
		return 0, fmt.Errorf("%s could not start (error %d)", n, code)
	}
	pointers := make([]*byte, len(options))
	for i, option := range options {
		pointers[i] = dl.String(option)
	}
	if code := n.CompileProgram.Call(program, uintptr(len(pointers)), uintptr(unsafe.Pointer(&pointers[0]))); code != 0 {
		defer n.destroy(program)
		return 0, fmt.Errorf("%s failed (error %d):\n%.4000s", n, code, dl.Text(output(program, n.LogSize, n.Log)))
	}
	return program, nil
}

func (n *nvrtc) destroy(program uintptr) { n.DestroyProgram.Call(uintptr(unsafe.Pointer(&program))) }

// output returns one of a program's results, with a zero byte after it.
func output(program uintptr, size, get dl.Func) []byte {
	var bytes uintptr
	size.Call(program, uintptr(unsafe.Pointer(&bytes)))
	result := make([]byte, bytes+1)
	get.Call(program, uintptr(unsafe.Pointer(&result[0])))
	return result
}
