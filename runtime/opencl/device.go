// Package opencl runs plans on any OpenCL device.
package opencl

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// location is a device of a platform.
type location struct{ platform, id uintptr }

// locations lists the devices of all platforms, GPUs first.
var locations = sync.OnceValues(func() ([]location, error) {
	defer dl.KeepSignals()()
	cl, err := loadAPI()
	if err != nil {
		return nil, err
	}
	var (
		gpus, others   []location
		platforms, ids [64]uintptr
		count          uint32
	)
	if cl.GetPlatformIDs.Call(uintptr(len(platforms)), uintptr(unsafe.Pointer(&platforms)), uintptr(unsafe.Pointer(&count))) != 0 {
		return nil, missing("no OpenCL platform is installed")
	}
	for _, platform := range platforms[:min(int(count), len(platforms))] {
		if cl.GetDeviceIDs.Call(platform, deviceTypeAll, uintptr(len(ids)), uintptr(unsafe.Pointer(&ids)), uintptr(unsafe.Pointer(&count))) != 0 {
			continue
		}
		for _, id := range ids[:min(int(count), len(ids))] {
			if integer(cl.GetDeviceInfo, id, deviceType)&deviceTypeGPU != 0 {
				gpus = append(gpus, location{platform, id})
			} else {
				others = append(others, location{platform, id})
			}
		}
	}
	if len(gpus)+len(others) == 0 {
		return nil, missing("no OpenCL platform has a device")
	}
	return slices.Concat(gpus, others), nil
})

type device struct {
	*api
	location
	info           driver.Info
	context, queue uintptr
}

// List describes the devices.
func List() ([]driver.Info, error) {
	all, err := locations()
	infos := make([]driver.Info, len(all))
	for i, l := range all {
		infos[i] = describe(l, i).info
	}
	return infos, err
}

func describe(l location, index int) *device {
	cl, _ := loadAPI() // it has given l
	d := &device{api: cl, location: l}
	d.info = driver.Info{
		Target: driver.OpenCL, Index: index,
		Name:        d.text(deviceName),
		Compiler:    text(cl.GetPlatformInfo, l.platform, platformName) + " " + d.text(driverVersion),
		MemoryBytes: d.integer(deviceGlobalMemSize),
		Hardware: loop.Hardware{
			ComputeUnits: int(d.integer(deviceMaxComputeUnits)),
			GroupThreads: d.groupThreads(),
			SharedBytes:  int(d.integer(deviceLocalMemSize)),
			CacheBytes:   d.integer(deviceGlobalMemCacheSize),
			Processor:    d.integer(deviceType)&deviceTypeCPU != 0,
			LacksF64:     d.integer(deviceDoubleFPConfig) == 0,
		},
	}
	capability := ""
	if text(cl.GetPlatformInfo, l.platform, platformName) == "NVIDIA CUDA" { // whose compiler takes inline PTX
		d.info.Hardware.Warp = int(d.integer(deviceWarpSizeNV))
		d.info.Hardware.Registers = int(d.integer(deviceRegistersPerBlockNV))
		major, minor := d.integer(deviceCapabilityMajorNV), d.integer(deviceCapabilityMinorNV)
		d.info.Hardware.Capability, capability = int(10*major+minor), fmt.Sprintf("%d.%d", major, minor)
		// This driver reports 48 KB of local memory, but gives a Hopper work-group as much as CUDA does.
		// Loading tries that out before it relies on it.
		if capability == "9.0" && d.release() >= 580 {
			d.info.Hardware.SharedBytes = 220 << 10
		}
	}
	const mega = 1e6
	d.info.Report = d.info.Summary()
	d.info.Report.Clock, d.info.Report.Limits.Capability = machines.Hertz(d.integer(deviceMaxClockFrequency))*mega, capability
	return d
}

// release is the first number of the driver's version, or 0.
func (d *device) release() (n int) {
	_, _ = fmt.Sscanf(d.text(driverVersion), "%d", &n)
	return n
}

func (d *device) text(property uintptr) string   { return text(d.GetDeviceInfo, d.id, property) }
func (d *device) integer(property uintptr) int64 { return integer(d.GetDeviceInfo, d.id, property) }

// Open returns the device at that place in [List].
func Open(index int) (driver.Device, error) {
	all, err := locations()
	if err != nil {
		return nil, err
	}
	if index >= len(all) {
		return nil, driver.NoSuchDevice(driver.OpenCL, index, len(all))
	}
	defer dl.KeepSignals()()
	d := describe(all[index], index)
	if err := d.checkDevice(); err != nil {
		return nil, err
	}
	properties := [...]uintptr{contextPlatform, d.platform, 0} // which platform is meant is otherwise the loader's choice
	if d.context, err = create(d.CreateContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d.id)), 0, 0); err != nil {
		return nil, fmt.Errorf("opening %s: %w", d.info.Name, err)
	}
	if d.queue, err = create(d.CreateCommandQueue, d.context, d.id, 0); err != nil {
		d.ReleaseContext.Call(d.context)
		return nil, fmt.Errorf("opening %s: %w", d.info.Name, err)
	}
	return d, nil
}

func (d *device) Info() *driver.Info { return &d.info }

func (d *device) Close() {
	d.Finish.Call(d.queue)
	d.ReleaseCommandQueue.Call(d.queue)
	d.ReleaseContext.Call(d.context)
}

// granule divides the size of every buffer, so that it can be zeroed with a wide pattern.
const granule = 16

var zeros [granule]byte

func roundUp(bytes uintptr) uintptr { return (max(bytes, 1) + granule - 1) &^ (granule - 1) }

func (d *device) zero(buffer, bytes uintptr) error {
	return call(d.EnqueueFillBuffer, d.queue, buffer, uintptr(unsafe.Pointer(&zeros)), granule, 0, roundUp(bytes), 0, 0, 0)
}

func (d *device) Alloc(bytes int64) (driver.Memory, error) {
	if d.info.Hardware.Processor && bytes > 1<<20 && !pages.Room(bytes) { // its driver would take what the system cannot give
		return nil, driver.OutOfMemory(bytes, "the host")
	}
	buffer, err := create(d.CreateBuffer, d.context, memReadWrite, roundUp(uintptr(bytes)), 0)
	if err == nil {
		// Most drivers find the memory only when it is first used.
		if err = errors.Join(d.zero(buffer, uintptr(bytes)), call(d.Finish, d.queue)); err == nil {
			return &memory{d, buffer}, nil
		}
		d.ReleaseMemObject.Call(buffer)
	}
	if most := d.integer(deviceMaxMemAllocSize); errors.Is(err, invalidBufferSize) && bytes > most {
		return nil, fmt.Errorf("%w, where one field may take %.4g GiB", driver.OutOfMemory(bytes, d.info.Name), float64(most)/(1<<30))
	}
	for _, full := range []status{memObjectAllocationFailure, outOfResources, outOfHostMemory, invalidBufferSize} {
		if errors.Is(err, full) {
			return nil, driver.OutOfMemory(bytes, d.info.Name)
		}
	}
	return nil, err
}

type memory struct {
	*device
	buffer uintptr
}

func (m *memory) Handle() uint64 { return uint64(m.buffer) }
func (m *memory) Free()          { m.ReleaseMemObject.Call(m.buffer) }

func (m *memory) Read(offset int64, dst []byte) error {
	return m.transfer(m.EnqueueReadBuffer, offset, dst)
}

func (m *memory) Write(offset int64, src []byte) error {
	// A blocking write promises only that src has been taken.
	return errors.Join(m.transfer(m.EnqueueWriteBuffer, offset, src), call(m.Finish, m.queue))
}

func (m *memory) transfer(f dl.Func, offset int64, cells []byte) error {
	if len(cells) == 0 {
		return nil
	}
	return call(f, m.queue, m.buffer, blocking, uintptr(offset), uintptr(len(cells)), uintptr(unsafe.Pointer(&cells[0])), 0, 0, 0)
}

func (m *memory) Copy(offset int64, src driver.Memory, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	err := call(m.EnqueueCopyBuffer, m.queue, src.(*memory).buffer, m.buffer, 0, uintptr(offset), uintptr(bytes), 0, 0, 0)
	return errors.Join(err, call(m.Finish, m.queue))
}
