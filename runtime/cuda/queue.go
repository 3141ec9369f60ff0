package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
	"github.com/stencilc/stencilc/runtime/internal/executor"
)

// maxBatches is how many batches a queue remembers before it forgets them all.
const maxBatches = 512

// queue is the loaded kernels of a plan. The device's lock guards it.
type queue struct {
	*device
	modules []uintptr
	kernels []*kernel
	// graphs holds the batches that have been seen: 0 after the first time, and a graph after the second.
	graphs map[string]uintptr
	// marks are the events of the latest Throttle and of the one before.
	marks [2]uintptr
}

// kernel holds all that a launch points to, so that a launch allocates nothing.
type kernel struct {
	name string
	args []uint64
	// pointers point to args. launcher holds the arguments of cuLaunchKernel.
	pointers []*uint64
	launcher []uintptr
}

func (d *device) Load(code *driver.Code) (driver.Program, error) {
	images, err := d.compiler.images(code.Kernels, d.architecture)
	if err != nil {
		return nil, err
	}
	q := &queue{device: d, graphs: map[string]uintptr{}}
	if err := d.do(func() error { return q.load(images, code.Kernels) }); err != nil {
		q.Close()
		return nil, fmt.Errorf("loading the compiled kernel: %w", err)
	}
	return executor.New(code, d, q)
}

func (q *queue) load(images [][]byte, kernels []driver.Kernel) (err error) {
	for i := 0; i < len(q.marks) && err == nil; i++ {
		err = q.call(q.EventCreate, uintptr(unsafe.Pointer(&q.marks[i])), eventDisableTiming)
	}
	for i := 0; i < len(kernels) && err == nil; i++ {
		err = q.add(images[i], kernels[i])
	}
	return err
}

func (q *queue) add(image []byte, from driver.Kernel) error {
	var module, function uintptr
	if err := q.call(q.ModuleLoadData, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&image[0]))); err != nil {
		return err
	}
	q.modules = append(q.modules, module)
	err := q.call(q.ModuleGetFunction, uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(dl.String(from.Name))))
	if err == nil && from.SharedBytes > 0 {
		err = q.call(q.FuncSetAttribute, function, maxDynamicSharedSizeBytes, uintptr(from.SharedBytes))
	}
	k := &kernel{name: from.Name, args: make([]uint64, len(from.ArgBytes)), pointers: make([]*uint64, len(from.ArgBytes)+1)}
	for i := range k.args {
		k.pointers[i] = &k.args[i]
	}
	q.kernels = append(q.kernels, k)
	group := from.Func.Group
	k.launcher = []uintptr{
		function, 0, 0, 0, uintptr(group[0]), uintptr(group[1]), uintptr(group[2]),
		uintptr(from.SharedBytes), q.stream, uintptr(unsafe.Pointer(&k.pointers[0])), 0,
	}
	return err
}

// Submit launches a batch one kernel at a time when it is new, and as a graph when it recurs. A graph takes
// longer to make than to launch its kernels once, but it halves the GPU's pause between them, and even a
// single kernel is waited for 3 µs sooner.
func (q *queue) Submit(batch executor.Batch) error {
	return q.do(func() (err error) {
		key := unsafe.Slice((*byte)(unsafe.Pointer(&batch[0])), 8*len(batch))
		graph, seen := q.graphs[string(key)]
		if !seen {
			if len(q.graphs) == maxBatches {
				q.forget()
			}
			q.graphs[string(key)] = 0
			return q.enqueue(batch)
		}
		if graph == 0 {
			if graph, err = q.capture(batch); err != nil {
				return err
			}
			q.graphs[string(key)] = graph
		}
		return q.call(q.GraphLaunch, graph, q.stream)
	})
}

func (q *queue) enqueue(batch executor.Batch) error {
	for command := range batch.Commands() {
		if command.Kernel == executor.Zero {
			if err := q.call(q.MemsetD8Async, uintptr(command.Args[0]), 0, uintptr(command.Args[1]), q.stream); err != nil {
				return err
			}
			continue
		}
		k := q.kernels[command.Kernel]
		copy(k.args, command.Args)
		for axis, groups := range command.Groups {
			k.launcher[1+axis] = uintptr(groups)
		}
		if err := q.call(q.LaunchKernel, k.launcher...); err != nil {
			return fmt.Errorf("launching %s on %v blocks of %v threads: %w", k.name, command.Groups, k.launcher[4:7], err)
		}
	}
	return nil
}

// capture returns batch as a graph that is ready to launch.
func (q *queue) capture(batch executor.Batch) (executable uintptr, err error) {
	if err := q.call(q.BeginCapture, q.stream, streamCaptureModeRelaxed); err != nil {
		return 0, err
	}
	var graph uintptr
	err = errors.Join(q.enqueue(batch), q.call(q.EndCapture, q.stream, uintptr(unsafe.Pointer(&graph))))
	if err == nil {
		err = q.call(q.GraphInstantiate, uintptr(unsafe.Pointer(&executable)), graph, 0)
	}
	if graph != 0 {
		q.GraphDestroy.Call(graph)
	}
	return executable, err
}

// forget drops the graphs. The driver lets one that is running finish.
func (q *queue) forget() {
	for _, graph := range q.graphs {
		if graph != 0 {
			q.GraphExecDestroy.Call(graph)
		}
	}
	clear(q.graphs)
}

func (q *queue) Throttle() error {
	return q.do(func() error {
		q.marks[0], q.marks[1] = q.marks[1], q.marks[0]
		if err := q.call(q.EventRecord, q.marks[0], q.stream); err != nil {
			return err
		}
		return q.call(q.EventSynchronize, q.marks[1]) // at once, if it was never recorded
	})
}

func (q *queue) Finish() error {
	return q.do(func() error {
		if q.finishLine != 0 {
			if err := q.call(q.EventRecord, q.finishLine, q.stream); err != nil {
				return err
			}
		}
		return q.call(q.StreamSynchronize, q.stream)
	})
}

func (q *queue) Close() {
	q.wait()
	_ = q.do(func() error { q.forget(); return nil })
	for _, mark := range q.marks {
		q.destroy(q.EventDestroy, mark)
	}
	for _, module := range q.modules {
		q.destroy(q.ModuleUnload, module)
	}
}
