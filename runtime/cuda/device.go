// Package cuda runs plans on NVIDIA GPUs, through the driver and NVRTC.
package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

type device struct {
	*api
	info         driver.Info
	compiler     *nvrtc
	id           uintptr
	architecture int

	// lock is held while a thread uses the context.
	lock            sync.Mutex
	context, stream uintptr
	// finishLine, while a stopwatch runs, is the event that marks the end of a call.
	finishLine uintptr
	// page is made when it is first needed, and pageAddress is where kernels find it.
	page        *page
	pageAddress uint64
}

// List describes the GPUs.
func List() ([]driver.Info, error) {
	cu, err := systemAPI()
	if err != nil {
		return nil, err
	}
	devices, err := cu.devices()
	infos := make([]driver.Info, len(devices))
	for i, d := range devices {
		infos[i] = d.info
	}
	return infos, err
}

// Open returns the GPU at that place in [List].
func Open(index int) (driver.Device, error) {
	cu, err := systemAPI()
	if err != nil {
		return nil, err
	}
	return cu.open(index)
}

func (cu *api) devices() ([]*device, error) {
	var count, version int32
	if err := cu.call(cu.DeviceGetCount, uintptr(unsafe.Pointer(&count))); err != nil || count == 0 {
		return nil, missingDriver("the driver finds no GPU")
	}
	cu.DriverGetVersion.Call(uintptr(unsafe.Pointer(&version)))
	compiler, err := findNVRTC(version / 1000)
	if err != nil {
		return nil, err
	}
	devices := make([]*device, count)
	for i := range devices {
		devices[i] = &device{api: cu, compiler: compiler}
		if err := devices[i].describe(i); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *device) describe(index int) error {
	var (
		id   int32
		name [256]byte
	)
	err := d.call(d.DeviceGet, uintptr(unsafe.Pointer(&id)), uintptr(index))
	d.id = uintptr(id)
	attribute := func(key uintptr) int {
		var value int32
		err = errors.Join(err, d.call(d.DeviceAttribute, uintptr(unsafe.Pointer(&value)), key, d.id))
		return int(value)
	}
	d.architecture = 10*attribute(computeCapabilityMajor) + attribute(computeCapabilityMinor)
	d.info = driver.Info{Target: driver.CUDA, Index: index, Compiler: d.compiler.String(), Hardware: loop.Hardware{
		ComputeUnits: attribute(multiprocessorCount),
		GroupThreads: attribute(maxThreadsPerBlock),
		SharedBytes:  attribute(maxSharedMemoryPerBlockOptin),
		Warp:         attribute(warpSize),
		Registers:    attribute(maxRegistersPerMultiprocessor),
		CacheBytes:   int64(attribute(l2CacheSize)),
		Capability:   d.architecture,
	}}
	err = errors.Join(err,
		d.call(d.DeviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), d.id),
		d.call(d.DeviceTotalMem, uintptr(unsafe.Pointer(&d.info.MemoryBytes)), d.id))
	d.info.Name = dl.Text(name[:])
	const kilo, transfersPerCycle = 1e3, 2
	report := d.info.Summary()
	report.Clock = machines.Hertz(attribute(clockRate)) * kilo
	report.Memory = machines.Bandwidth(attribute(memoryClockRate)*attribute(globalMemoryBusWidth)/8) * kilo * transfersPerCycle
	report.Limits.Capability = fmt.Sprintf("%d.%d", d.architecture/10, d.architecture%10)
	report.Limits.Threads, report.Limits.Groups = attribute(maxThreadsPerMultiprocessor), attribute(maxBlocksPerMultiprocessor)
	report.Limits.SharedBytes = machines.Bytes(attribute(maxSharedMemoryPerMultiprocessor))
	d.info.Report = report
	return err
}

func (cu *api) open(index int) (driver.Device, error) {
	devices, err := cu.devices()
	if err != nil {
		return nil, err
	}
	if index >= len(devices) {
		return nil, driver.NoSuchDevice(driver.CUDA, index, len(devices))
	}
	d := devices[index]
	if _, err := d.compiler.nearest(d.architecture); err != nil { // now, so that auto goes on to the CPU
		return nil, err
	}
	if err := d.call(d.PrimaryCtxRetain, uintptr(unsafe.Pointer(&d.context)), d.id); err != nil {
		return nil, fmt.Errorf("opening %s: %w", d.info.Name, err)
	}
	if err := d.do(func() error { return d.call(d.StreamCreate, uintptr(unsafe.Pointer(&d.stream)), streamNonBlocking) }); err != nil {
		d.PrimaryCtxRelease.Call(d.id)
		return nil, fmt.Errorf("opening %s: %w", d.info.Name, err)
	}
	return d, nil
}

// do runs work alone, on a thread on which the device's context is current. It leaves the thread
// as it found it, for the sake of any other user of CUDA in the process.
func (d *device) do(work func() error) error {
	d.lock.Lock()
	defer d.lock.Unlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.call(d.CtxPushCurrent, d.context); err != nil {
		return err
	}
	defer d.CtxPopCurrent.Call(uintptr(unsafe.Pointer(&d.context)))
	return work()
}

// complete calls a function that queues work on the stream, and waits for that.
//
//go:uintptrescapes
func (d *device) complete(f dl.Func, args ...uintptr) error {
	return d.do(func() error {
		if err := d.call(f, append(args, d.stream)...); err != nil {
			return err
		}
		return d.call(d.StreamSynchronize, d.stream)
	})
}

// destroy releases an object. Nothing can be done about a failure, which an earlier call has reported.
func (d *device) destroy(f dl.Func, object uintptr) {
	if object != 0 {
		_ = d.do(func() error { return d.call(f, object) })
	}
}

// wait lets the stream finish ahead of a [device.destroy].
func (d *device) wait() { _ = d.do(func() error { return d.call(d.StreamSynchronize, d.stream) }) }

func (d *device) Info() *driver.Info { return &d.info }

func (d *device) Close() {
	d.wait()
	d.destroy(d.MemFreeHost, uintptr(unsafe.Pointer(d.page)))
	d.destroy(d.StreamDestroy, d.stream)
	d.PrimaryCtxRelease.Call(d.id)
}

func (d *device) Alloc(bytes int64) (driver.Memory, error) {
	m, size := &memory{device: d}, uintptr(max(bytes, 1)+3)&^3 // an atomic on a byte works on its word
	err := d.do(func() error { return d.call(d.MemAlloc, uintptr(unsafe.Pointer(&m.address)), size) })
	if failure, ok := errors.AsType[*driverError](err); ok && failure.code == errorOutOfMemory {
		return nil, driver.OutOfMemory(bytes, d.info.Name)
	}
	if err == nil {
		err = d.complete(d.MemsetD8Async, m.address, 0, size)
	}
	if err != nil {
		m.Free()
		return nil, err
	}
	return m, nil
}

type memory struct {
	*device
	address uintptr
}

func (m *memory) Handle() uint64 { return uint64(m.address) }

// Free waits for the kernels that may use the memory, which cuMemFree does not promise to.
func (m *memory) Free() {
	m.wait()
	m.destroy(m.MemFree, m.address)
}

func (m *memory) Write(offset int64, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	return m.complete(m.MemcpyHtoDAsync, m.address+uintptr(offset), uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)))
}

func (m *memory) Read(offset int64, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	if len(dst) <= len(page{}.cells) {
		return m.readFew(offset, dst)
	}
	return m.complete(m.MemcpyDtoHAsync, uintptr(unsafe.Pointer(&dst[0])), m.address+uintptr(offset), uintptr(len(dst)))
}

func (m *memory) Copy(offset int64, src driver.Memory, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	return m.complete(m.MemcpyDtoDAsync, m.address+uintptr(offset), src.(*memory).address, uintptr(bytes))
}
