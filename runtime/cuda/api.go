package cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// api is the part of the driver API that this package calls. Every driver since CUDA 11.4 has it.
type api struct {
	Init              dl.Func `c:"cuInit"`
	DriverGetVersion  dl.Func `c:"cuDriverGetVersion"`
	GetErrorString    dl.Func `c:"cuGetErrorString"`
	DeviceGetCount    dl.Func `c:"cuDeviceGetCount"`
	DeviceGet         dl.Func `c:"cuDeviceGet"`
	DeviceGetName     dl.Func `c:"cuDeviceGetName"`
	DeviceTotalMem    dl.Func `c:"cuDeviceTotalMem_v2"`
	DeviceAttribute   dl.Func `c:"cuDeviceGetAttribute"`
	PrimaryCtxRetain  dl.Func `c:"cuDevicePrimaryCtxRetain"`
	PrimaryCtxRelease dl.Func `c:"cuDevicePrimaryCtxRelease_v2"`
	CtxPushCurrent    dl.Func `c:"cuCtxPushCurrent_v2"`
	CtxPopCurrent     dl.Func `c:"cuCtxPopCurrent_v2"`
	StreamCreate      dl.Func `c:"cuStreamCreate"`
	StreamDestroy     dl.Func `c:"cuStreamDestroy_v2"`
	StreamSynchronize dl.Func `c:"cuStreamSynchronize"`
	BeginCapture      dl.Func `c:"cuStreamBeginCapture_v2"`
	EndCapture        dl.Func `c:"cuStreamEndCapture"`
	GraphInstantiate  dl.Func `c:"cuGraphInstantiateWithFlags"`
	GraphLaunch       dl.Func `c:"cuGraphLaunch"`
	GraphDestroy      dl.Func `c:"cuGraphDestroy"`
	GraphExecDestroy  dl.Func `c:"cuGraphExecDestroy"`
	EventCreate       dl.Func `c:"cuEventCreate"`
	EventRecord       dl.Func `c:"cuEventRecord"`
	EventSynchronize  dl.Func `c:"cuEventSynchronize"`
	EventElapsedTime  dl.Func `c:"cuEventElapsedTime"`
	EventDestroy      dl.Func `c:"cuEventDestroy_v2"`
	MemAlloc          dl.Func `c:"cuMemAlloc_v2"`
	MemFree           dl.Func `c:"cuMemFree_v2"`
	MemHostAlloc      dl.Func `c:"cuMemHostAlloc"`
	MemHostAddress    dl.Func `c:"cuMemHostGetDevicePointer_v2"`
	MemFreeHost       dl.Func `c:"cuMemFreeHost"`
	MemsetD8Async     dl.Func `c:"cuMemsetD8Async"`
	MemcpyHtoDAsync   dl.Func `c:"cuMemcpyHtoDAsync_v2"`
	MemcpyDtoHAsync   dl.Func `c:"cuMemcpyDtoHAsync_v2"`
	MemcpyDtoDAsync   dl.Func `c:"cuMemcpyDtoDAsync_v2"`
	ModuleLoadData    dl.Func `c:"cuModuleLoadData"`
	ModuleUnload      dl.Func `c:"cuModuleUnload"`
	ModuleGetFunction dl.Func `c:"cuModuleGetFunction"`
	FuncSetAttribute  dl.Func `c:"cuFuncSetAttribute"`
	LaunchKernel      dl.Func `c:"cuLaunchKernel"`
}

// Constants of cuda.h.
const (
	errorOutOfMemory = 2

	maxThreadsPerBlock               = 1
	warpSize                         = 10
	clockRate                        = 13
	multiprocessorCount              = 16
	memoryClockRate                  = 36
	globalMemoryBusWidth             = 37
	l2CacheSize                      = 38
	maxThreadsPerMultiprocessor      = 39
	computeCapabilityMajor           = 75
	computeCapabilityMinor           = 76
	maxSharedMemoryPerMultiprocessor = 81
	maxRegistersPerMultiprocessor    = 82
	maxSharedMemoryPerBlockOptin     = 97
	maxBlocksPerMultiprocessor       = 106

	maxDynamicSharedSizeBytes = 8

	hostAllocDeviceMap = 2

	streamNonBlocking        = 1
	streamCaptureModeRelaxed = 2
	eventDisableTiming       = 2
)

// driverError is a CUresult.
type driverError struct {
	function, text string
	code           int32
}

func (e *driverError) Error() string {
	return fmt.Sprintf("%s: %s (CUDA error %d)", e.function, e.text, e.code)
}

// call calls a function of the driver.
//
//go:uintptrescapes
func (cu *api) call(f dl.Func, args ...uintptr) error {
	if code := f.Call(args...); code != 0 {
		return cu.failure(f, code)
	}
	return nil
}

func (cu *api) failure(f dl.Func, code int32) error {
	var start *byte
	cu.GetErrorString.Call(uintptr(code), uintptr(unsafe.Pointer(&start)))
	var text []byte
	for p := start; p != nil && *p != 0; p = (*byte)(unsafe.Add(unsafe.Pointer(p), 1)) {
		text = append(text, *p)
	}
	return &driverError{f.Name, string(text), code}
}

func missingDriver(cause string) error {
	return &driver.MissingError{Target: driver.CUDA, Cause: cause, Remedy: "it needs an NVIDIA GPU and its driver, version 470 or later"}
}

var systemAPI = sync.OnceValues(func() (*api, error) {
	if runtime.GOOS == "windows" {
		return loadAPI("nvcuda.dll")
	}
	return loadAPI("libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1")
})

// loadAPI loads and starts the driver.
func loadAPI(names ...string) (*api, error) {
	library, err := dl.Open(names...)
	if err != nil {
		return nil, missingDriver("the NVIDIA driver (" + names[0] + ") was not found")
	}
	cu := new(api)
	if err := library.Resolve(cu); err != nil {
		return nil, missingDriver("the NVIDIA driver is too old: " + err.Error())
	}
	if err := cu.call(cu.Init, 0); err != nil {
		return nil, missingDriver(err.Error())
	}
	return cu, nil
}
