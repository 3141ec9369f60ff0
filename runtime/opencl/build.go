package opencl

import (
	"fmt"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/internal/cache"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// vectorAtomicsRelease is the first of NVIDIA's drivers that takes atomic additions of vectors.
const vectorAtomicsRelease = 530

// program returns source as a built program, from the cache if it is there. For residents, see [withResidents].
func (d *device) program(source []byte, residents map[string]int) (uintptr, error) {
	defer dl.KeepSignals()()
	options := "-w"
	if d.integer(deviceSingleFPConfig)&fpCorrectlyRoundedDivideSqrt != 0 {
		options += " -cl-fp32-correctly-rounded-divide-sqrt"
	}
	if d.info.Hardware.Capability >= 90 && d.release() >= vectorAtomicsRelease {
		options += " -DSC_VECTOR_ATOMICS"
	}
	entry := cache.For(".clbin", source, options, d.info.Name, d.info.Compiler, d.text(deviceVersion), fmt.Sprint(residents))
	if code, ok := entry.Read(); ok {
		if program, err := d.fromBinary(code, options); err == nil {
			return program, nil
		}
	}
	start := dl.String(string(source))
	program, err := create(d.CreateProgramWithSource, d.context, 1, uintptr(unsafe.Pointer(&start)), 0)
	if err != nil {
		return 0, err
	}
	if err := d.build(program, options); err != nil {
		return 0, err
	}
	code := d.binary(program)
	if told := withResidents(code, residents); told != nil {
		if better, err := d.fromBinary(told, options); err == nil {
			d.ReleaseProgram.Call(program)
			program, code = better, told
		}
	}
	if code != nil {
		entry.Write(code)
	}
	return program, nil
}

func (d *device) fromBinary(code []byte, options string) (uintptr, error) {
	start, size := &code[0], uintptr(len(code))
	program, err := create(d.CreateProgramWithBinary, d.context, 1, uintptr(unsafe.Pointer(&d.id)),
		uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&start)), 0)
	if err != nil {
		return 0, err
	}
	return program, d.build(program, options)
}

// build builds program, or releases it.
func (d *device) build(program uintptr, options string) error {
	err := call(d.BuildProgram, program, 1, uintptr(unsafe.Pointer(&d.id)), uintptr(unsafe.Pointer(dl.String(options))), 0, 0)
	if err != nil {
		log := text(d.GetProgramBuildInfo, program, d.id, programBuildLog)
		d.ReleaseProgram.Call(program)
		return fmt.Errorf("the OpenCL compiler of %s failed (%w):\n%.4000s", d.info.Name, err, log)
	}
	return nil
}

// binary returns the code of a built program, or nil if the driver does not give it.
func (d *device) binary(program uintptr) []byte {
	size := integer(d.GetProgramInfo, program, programBinarySizes)
	if size == 0 {
		return nil
	}
	code := make([]byte, size)
	start := &code[0]
	if call(d.GetProgramInfo, program, programBinaries, unsafe.Sizeof(start), uintptr(unsafe.Pointer(&start)), 0) != nil {
		return nil
	}
	return code
}
