package opencl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// checkDevice refuses a device that can run none of our code.
func (d *device) checkDevice() error {
	if lack := shortcoming(d.text, d.integer); lack != "" {
		return missing(d.info.Name + " " + lack)
	}
	return nil
}

// shortcoming says what keeps a device with these properties from use, if anything does.
func shortcoming(text func(uintptr) string, integer func(uintptr) int64) string {
	var major, minor int
	switch _, err := fmt.Sscanf(text(deviceVersion), "OpenCL %d.%d", &major, &minor); {
	case err == nil && major == 1 && minor < 2:
		// The loader has all our functions even then, and would call through an empty slot of the driver's table.
		return fmt.Sprintf("has OpenCL 1.%d, and 1.2 is needed", minor)
	case integer(deviceAvailable) == 0:
		return "is not available"
	case integer(deviceCompilerAvailable) == 0:
		return "has no compiler"
	case integer(deviceEndianLittle) == 0:
		return "is big-endian"
	case text(deviceProfile) == "EMBEDDED_PROFILE" && !strings.Contains(text(deviceExtensions), "cles_khr_int64") &&
		integer(deviceDoubleFPConfig) == 0:
		return "has no 64-bit integers"
	}
	return ""
}

// mostArguments is how many arguments a kernel may have, however small, given the room for them.
func (d *device) mostArguments(room int64) int {
	switch {
	case d.info.Hardware.Capability > 0: // NVIDIA's driver counts only bytes
		return int(room)
	case room <= 1024:
		return 128
	}
	return 255
}

// groupThreads is the most threads in a work-group whose threads all lie along the first axis, as ours do.
func (d *device) groupThreads() int {
	var perAxis [16]uintptr
	d.GetDeviceInfo.Call(d.id, deviceMaxWorkItemSizes, unsafe.Sizeof(perAxis), uintptr(unsafe.Pointer(&perAxis)), 0)
	return int(min(d.integer(deviceMaxWorkGroupSize), int64(max(perAxis[0], 1))))
}

// checkFeatures refuses code that needs what the standard leaves optional and the device lacks.
func (d *device) checkFeatures(code *driver.Code) error {
	name := code.Plan.Kernel.Name
	if d.info.Hardware.LacksF64 && slices.ContainsFunc(code.Kernels, func(k driver.Kernel) bool { return k.UsesF64 }) {
		return fmt.Errorf("%s has no f64 arithmetic, which kernel %s needs; use f32 fields and scalars (--real f32) and "+
			"convert integers with f32() before dividing them, or use another device", d.info.Name, name)
	}
	const wideAtomics = "cl_khr_int64_base_atomics"
	if strings.Contains(code.Source, "EXTENSION "+wideAtomics) && !strings.Contains(d.text(deviceExtensions), wideAtomics) {
		return fmt.Errorf("%s has no 64-bit atomic operations, which the += of kernel %s needs; accumulate in a 32-bit field, or use another device", d.info.Name, name)
	}
	for _, k := range code.Kernels {
		total, count := handleBytes*len(k.Tables), len(k.ArgBytes)+len(k.Tables)
		for _, bytes := range k.ArgBytes {
			total += bytes
		}
		if most := d.integer(deviceMaxParameterSize); int64(total) > most || count > d.mostArguments(most) {
			return fmt.Errorf("one statement of kernel %s uses %d fields and tables, but %s allows only %d, in %d bytes; "+
				"join fields along an axis, or split the statement", name, count, d.info.Name, d.mostArguments(most), most)
		}
	}
	return nil
}

// fitsAsBuilt returns a [driver.LimitError] if the built kernels, or a failure to build them, show that the
// device has less to give than they were planned for. Otherwise it returns that failure.
func (q *queue) fitsAsBuilt(failure error) error {
	d, less := q.device, q.device.info.Hardware
	reported := d.integer(deviceLocalMemSize)
	beyond := failure != nil
	for _, k := range q.kernels {
		beyond = beyond || integer(d.GetKernelWorkGroupInfo, k.handle, d.id, kernelLocalMemSize) > reported
		// Registers may hold a kernel to fewer threads. NVIDIA's driver says 256 of all kernels, and launches more.
		most := int(integer(d.GetKernelWorkGroupInfo, k.handle, d.id, kernelWorkGroupSize))
		if group := k.Func.Group; less.Capability == 0 && 0 < most && most < group[0]*group[1]*group[2] {
			less.GroupThreads = min(less.GroupThreads, most)
		}
	}
	if beyond && int64(less.SharedBytes) > reported && !d.grantsLocal(less.SharedBytes) {
		less.SharedBytes = int(reported)
	}
	if less == d.info.Hardware {
		return failure
	}
	return &driver.LimitError{Hardware: less, Cause: failure}
}

// grantsLocal finds out, by a launch, whether a work-group gets so many bytes of local memory.
func (d *device) grantsLocal(bytes int) bool {
	program, err := d.program(fmt.Appendf(nil, "__kernel void trial(void) { volatile __local char all[%d]; all[%d - get_local_id(0)] = 1; }", bytes, bytes-1), nil)
	if err != nil {
		return false
	}
	defer d.ReleaseProgram.Call(program)
	kernel, err := create(d.CreateKernel, program, uintptr(unsafe.Pointer(dl.String("trial"))))
	if err != nil {
		return false
	}
	defer d.ReleaseKernel.Call(kernel)
	one := uintptr(1)
	err = call(d.EnqueueNDRangeKernel, d.queue, kernel, 1, 0, uintptr(unsafe.Pointer(&one)), 0, 0, 0, 0)
	return errors.Join(err, call(d.Finish, d.queue)) == nil
}
