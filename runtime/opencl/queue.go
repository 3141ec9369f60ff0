package opencl

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
	"github.com/stencilc/stencilc/runtime/internal/executor"
)

// queue is a built plan.
type queue struct {
	device  *device
	program uintptr
	kernels []*kernel
	// tables holds the buffers of the tables that are arguments.
	tables map[*ir.Table]driver.Memory
	// restoreSignals acts at the first Finish, because PoCL starts LLVM only at a kernel's first launch.
	restoreSignals func()

	// lock guards what follows, and the kernels' arguments.
	lock sync.Mutex
	// mark is the event of the latest Throttle, or 0.
	mark uintptr
}

// kernel holds all that a launch points to, so that a launch allocates nothing.
type kernel struct {
	driver.Kernel
	handle uintptr
	// args are the values that the kernel has, if isSet, and setters the arguments of the calls that set them.
	args    []uint64
	isSet   bool
	setters [][]uintptr

	global, local [3]uintptr
	launcher      []uintptr
}

func (d *device) Load(code *driver.Code) (driver.Program, error) {
	if err := d.checkFeatures(code); err != nil {
		return nil, err
	}
	q := &queue{device: d, tables: map[*ir.Table]driver.Memory{}, restoreSignals: func() {}}
	if err := q.fitsAsBuilt(q.load([]byte(code.Source), code.Kernels)); err != nil {
		q.Close()
		return nil, err
	}
	return executor.New(code, d, q)
}

func (q *queue) load(source []byte, kernels []driver.Kernel) (err error) {
	if len(kernels) == 0 {
		return nil
	}
	q.restoreSignals = sync.OnceFunc(dl.KeepSignals())
	if q.program, err = q.device.program(source, residentsOf(kernels)); err != nil {
		return err
	}
	for _, k := range kernels {
		handle, err := create(q.device.CreateKernel, q.program, uintptr(unsafe.Pointer(dl.String(k.Name))))
		if err != nil {
			return err
		}
		q.add(&kernel{Kernel: k, handle: handle, args: make([]uint64, len(k.ArgBytes))})
		if err := q.passTables(handle, k); err != nil {
			return err
		}
	}
	return nil
}

// handleBytes is the size of a cl_mem.
const handleBytes = 8

// passTables sets a kernel's last arguments, which never change.
func (q *queue) passTables(handle uintptr, k driver.Kernel) error {
	for i, t := range k.Tables {
		if err := q.upload(t); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
		buffer := &q.tables[t].(*memory).buffer
		if err := call(q.device.SetKernelArg, handle, uintptr(len(k.ArgBytes)+i), handleBytes, uintptr(unsafe.Pointer(buffer))); err != nil {
			return err
		}
	}
	return nil
}

// upload gives a table its buffer, unless it has one.
func (q *queue) upload(t *ir.Table) error {
	if q.tables[t] != nil {
		return nil
	}
	cells := ir.Cells{Elem: t.Elem, Bytes: make([]byte, len(t.Values)*t.Elem.Size())}
	for i, v := range t.Values {
		cells.Set(int64(i), v)
	}
	buffer, err := q.device.Alloc(int64(len(cells.Bytes)))
	if err != nil {
		return err
	}
	q.tables[t] = buffer
	return buffer.Write(0, cells.Bytes)
}

func (q *queue) add(k *kernel) {
	q.kernels = append(q.kernels, k)
	for i, bytes := range k.ArgBytes {
		k.setters = append(k.setters, []uintptr{k.handle, uintptr(i), uintptr(bytes), uintptr(unsafe.Pointer(&k.args[i]))})
	}
	for axis, threads := range k.Func.Group {
		k.local[axis] = uintptr(threads)
	}
	k.launcher = []uintptr{q.device.queue, k.handle, 3, 0, uintptr(unsafe.Pointer(&k.global)), uintptr(unsafe.Pointer(&k.local)), 0, 0, 0}
}

func (q *queue) Submit(batch executor.Batch) error {
	q.lock.Lock()
	defer q.lock.Unlock()
	for _, k := range q.kernels {
		k.isSet = false // a buffer may have been freed since, and its handle given to another
	}
	for command := range batch.Commands() {
		if err := q.enqueue(command); err != nil {
			return err
		}
	}
	return nil
}

func (q *queue) enqueue(command executor.Command) error {
	d := q.device
	if command.Kernel == executor.Zero {
		return d.zero(uintptr(command.Args[0]), uintptr(command.Args[1]))
	}
	k := q.kernels[command.Kernel]
	for i, arg := range command.Args {
		if k.isSet && k.args[i] == arg {
			continue
		}
		k.args[i] = arg
		if err := call(d.SetKernelArg, k.setters[i]...); err != nil {
			return fmt.Errorf("argument %d of %s: %w", i, k.Name, err)
		}
	}
	k.isSet = true
	for axis, groups := range command.Groups {
		k.global[axis] = uintptr(groups) * k.local[axis]
	}
	if err := call(d.EnqueueNDRangeKernel, k.launcher...); err != nil {
		return fmt.Errorf("launching %s with work-groups of %v: %w", k.Name, k.local, err)
	}
	return nil
}

func (q *queue) Throttle() error {
	q.lock.Lock()
	defer q.lock.Unlock()
	d, previous := q.device, q.mark
	q.mark = 0
	err := errors.Join(call(d.EnqueueMarker, d.queue, 0, 0, uintptr(unsafe.Pointer(&q.mark))), call(d.Flush, d.queue))
	if previous != 0 {
		err = errors.Join(err, call(d.WaitForEvents, 1, uintptr(unsafe.Pointer(&previous))))
		d.ReleaseEvent.Call(previous)
	}
	return err
}

func (q *queue) Finish() error {
	err := call(q.device.Finish, q.device.queue)
	q.restoreSignals()
	return err
}

func (q *queue) Close() {
	q.restoreSignals()
	for _, k := range q.kernels {
		q.device.ReleaseKernel.Call(k.handle)
	}
	for _, buffer := range q.tables {
		buffer.Free()
	}
	if q.program != 0 {
		q.device.ReleaseProgram.Call(q.program)
	}
	if q.mark != 0 {
		q.device.ReleaseEvent.Call(q.mark)
	}
}
