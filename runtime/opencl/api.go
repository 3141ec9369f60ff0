package opencl

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// api is the part of OpenCL 1.2 that this package calls.
type api struct {
	GetPlatformIDs          dl.Func `c:"clGetPlatformIDs"`
	GetPlatformInfo         dl.Func `c:"clGetPlatformInfo"`
	GetDeviceIDs            dl.Func `c:"clGetDeviceIDs"`
	GetDeviceInfo           dl.Func `c:"clGetDeviceInfo"`
	CreateContext           dl.Func `c:"clCreateContext"`
	ReleaseContext          dl.Func `c:"clReleaseContext"`
	CreateCommandQueue      dl.Func `c:"clCreateCommandQueue"`
	ReleaseCommandQueue     dl.Func `c:"clReleaseCommandQueue"`
	CreateBuffer            dl.Func `c:"clCreateBuffer"`
	ReleaseMemObject        dl.Func `c:"clReleaseMemObject"`
	EnqueueReadBuffer       dl.Func `c:"clEnqueueReadBuffer"`
	EnqueueWriteBuffer      dl.Func `c:"clEnqueueWriteBuffer"`
	EnqueueCopyBuffer       dl.Func `c:"clEnqueueCopyBuffer"`
	EnqueueFillBuffer       dl.Func `c:"clEnqueueFillBuffer"`
	EnqueueMapBuffer        dl.Func `c:"clEnqueueMapBuffer"`
	EnqueueUnmapMemObject   dl.Func `c:"clEnqueueUnmapMemObject"`
	CreateProgramWithSource dl.Func `c:"clCreateProgramWithSource"`
	CreateProgramWithBinary dl.Func `c:"clCreateProgramWithBinary"`
	BuildProgram            dl.Func `c:"clBuildProgram"`
	GetProgramInfo          dl.Func `c:"clGetProgramInfo"`
	GetProgramBuildInfo     dl.Func `c:"clGetProgramBuildInfo"`
	ReleaseProgram          dl.Func `c:"clReleaseProgram"`
	CreateKernel            dl.Func `c:"clCreateKernel"`
	GetKernelWorkGroupInfo  dl.Func `c:"clGetKernelWorkGroupInfo"`
	ReleaseKernel           dl.Func `c:"clReleaseKernel"`
	SetKernelArg            dl.Func `c:"clSetKernelArg"`
	EnqueueNDRangeKernel    dl.Func `c:"clEnqueueNDRangeKernel"`
	EnqueueMarker           dl.Func `c:"clEnqueueMarkerWithWaitList"`
	WaitForEvents           dl.Func `c:"clWaitForEvents"`
	ReleaseEvent            dl.Func `c:"clReleaseEvent"`
	Flush                   dl.Func `c:"clFlush"`
	Finish                  dl.Func `c:"clFinish"`
}

// Constants of cl.h and cl_ext.h, without their CL_.
const (
	platformName    = 0x0902
	contextPlatform = 0x1084

	deviceTypeCPU = 1 << 1
	deviceTypeGPU = 1 << 2
	deviceTypeAll = 0xFFFFFFFF

	deviceType                   = 0x1000
	deviceMaxComputeUnits        = 0x1002
	deviceMaxWorkGroupSize       = 0x1004
	deviceMaxWorkItemSizes       = 0x1005
	deviceMaxClockFrequency      = 0x100C
	deviceMaxMemAllocSize        = 0x1010
	deviceMaxParameterSize       = 0x1017
	deviceSingleFPConfig         = 0x101B
	deviceGlobalMemCacheSize     = 0x101E
	deviceGlobalMemSize          = 0x101F
	deviceLocalMemSize           = 0x1023
	deviceEndianLittle           = 0x1026
	deviceAvailable              = 0x1027
	deviceCompilerAvailable      = 0x1028
	deviceName                   = 0x102B
	driverVersion                = 0x102D
	deviceProfile                = 0x102E
	deviceVersion                = 0x102F
	deviceExtensions             = 0x1030
	deviceDoubleFPConfig         = 0x1032
	deviceCapabilityMajorNV      = 0x4000
	deviceCapabilityMinorNV      = 0x4001
	deviceRegistersPerBlockNV    = 0x4002
	deviceWarpSizeNV             = 0x4003
	fpCorrectlyRoundedDivideSqrt = 1 << 7

	memReadWrite    = 1
	memAllocHostPtr = 1 << 4
	mapRead         = 1
	mapWrite        = 1 << 1
	blocking        = 1

	kernelWorkGroupSize = 0x11B0
	kernelLocalMemSize  = 0x11B2

	programBinarySizes = 0x1165
	programBinaries    = 0x1166
	programBuildLog    = 0x1183
)

// status is an OpenCL error code.
type status int32

const (
	memObjectAllocationFailure status = -4
	outOfResources             status = -5
	outOfHostMemory            status = -6
	invalidBufferSize          status = -61
)

var statusNames = map[status]string{
	-2: "DEVICE_NOT_AVAILABLE", -3: "COMPILER_NOT_AVAILABLE", -11: "BUILD_PROGRAM_FAILURE",
	-14: "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", -30: "INVALID_VALUE", -36: "INVALID_COMMAND_QUEUE",
	-38: "INVALID_MEM_OBJECT", -43: "INVALID_BUILD_OPTIONS", -46: "INVALID_KERNEL_NAME", -51: "INVALID_ARG_SIZE",
	-52: "INVALID_KERNEL_ARGS", -54: "INVALID_WORK_GROUP_SIZE", -55: "INVALID_WORK_ITEM_SIZE", -63: "INVALID_GLOBAL_WORK_SIZE",
	memObjectAllocationFailure: "MEM_OBJECT_ALLOCATION_FAILURE", outOfResources: "OUT_OF_RESOURCES",
	outOfHostMemory: "OUT_OF_HOST_MEMORY", invalidBufferSize: "INVALID_BUFFER_SIZE",
}

func (s status) Error() string {
	if name, ok := statusNames[s]; ok {
		return "CL_" + name
	}
	return fmt.Sprintf("OpenCL error %d", int32(s))
}

func failure(f dl.Func, code int32) error {
	if code == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name, status(code))
}

// call calls a function that returns a status.
//
//go:uintptrescapes
func call(f dl.Func, args ...uintptr) error { return failure(f, f.Call(args...)) }

// create calls a function that returns an object, and whose last argument, which args leaves out, receives a status.
//
//go:uintptrescapes
func create(f dl.Func, args ...uintptr) (uintptr, error) {
	code := new(int32)
	var pinner runtime.Pinner // which also keeps code off the stack
	pinner.Pin(code)
	defer pinner.Unpin()
	object := f.Handle(append(args, uintptr(unsafe.Pointer(code)))...)
	return object, failure(f, *code)
}

// text returns a property that is a string. The arguments name an object and the property.
func text(get dl.Func, args ...uintptr) string {
	const most = 16 << 20
	for size := uintptr(256); size <= most; size *= 16 {
		if b := make([]byte, size); property(get, b, args) {
			return dl.Text(b)
		}
	}
	return ""
}

// integer returns a property of up to 64 bits, or 0 if the object lacks it.
func integer(get dl.Func, args ...uintptr) int64 {
	b := make([]byte, 8)
	property(get, b, args)
	return int64(binary.LittleEndian.Uint64(b))
}

func property(get dl.Func, into []byte, args []uintptr) bool {
	var pinner runtime.Pinner
	pinner.Pin(&into[0])
	defer pinner.Unpin()
	return get.Call(append(args, uintptr(len(into)), uintptr(unsafe.Pointer(&into[0])), 0)...) == 0
}

func missing(cause string) error {
	return &driver.MissingError{
		Target: driver.OpenCL, Cause: cause,
		Remedy: "install your GPU's OpenCL driver, or PoCL for the CPU (apt install pocl-opencl-icd)",
	}
}

var loadAPI = sync.OnceValues(func() (*api, error) {
	names := map[string][]string{
		"darwin":  {"/System/Library/Frameworks/OpenCL.framework/OpenCL"},
		"windows": {"OpenCL.dll"},
	}[runtime.GOOS]
	library, err := dl.Open(append(names, "libOpenCL.so.1", "libOpenCL.so", "/usr/local/cuda/lib64/libOpenCL.so.1")...)
	if err != nil {
		return nil, missing("the OpenCL library was not found")
	}
	cl := new(api)
	if err := library.Resolve(cl); err != nil {
		return nil, missing("the OpenCL library is older than version 1.2: " + err.Error())
	}
	return cl, nil
})
