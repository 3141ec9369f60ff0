// Package cpu runs plans as native code, built by the system's C compiler.
package cpu

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
	"github.com/stencilc/stencilc/runtime/internal/host"
)

// maxThreads is well above any machine's cores, and below the count at which OpenMP ends the process.
const maxThreads = 1024

type device struct {
	info     driver.Info
	compiler *compiler
}

// Open returns the processor as a device that uses at most threads threads, or all cores if that is 0.
func Open(threads int) (driver.Device, error) {
	compiler, err := findCompiler()
	if err != nil {
		return nil, err
	}
	info := Describe()
	info.Compiler, info.Revision = strings.Join(compiler.command, " "), compiler.identity
	if threads > 0 {
		info.Threads = threads
	}
	if info.Threads > maxThreads {
		return nil, fmt.Errorf("%d threads are too many; the limit is %d", info.Threads, maxThreads)
	}
	boundSpinning(info.Threads)
	return &device{info, compiler}, nil
}

func (d *device) Info() *driver.Info                       { return &d.info }
func (d *device) Alloc(bytes int64) (driver.Memory, error) { return host.Alloc(bytes) }
func (d *device) Close()                                   {}

type program struct {
	info      *driver.Info
	plan      *loop.Plan
	library   dl.Library
	run, free dl.Func
}

func (d *device) Load(code *driver.Code) (driver.Program, error) {
	library, err := d.compiler.load([]byte(code.Source))
	if err != nil {
		return nil, err
	}
	p := &program{info: &d.info, plan: code.Plan, library: library}
	if p.run, err = library.Func(cfamily.RunSymbol); err == nil {
		p.free, err = library.Func(cfamily.FreeSymbol)
	}
	if err != nil {
		library.Close()
		return nil, fmt.Errorf("loading the compiled kernel: %w", err)
	}
	crowding.adopt(library)
	return p, nil
}

// openMPs holds an address in each OpenMP library that a program has brought in.
var openMPs sync.Map

// Close unloads the program, unless it is the one that keeps OpenMP loaded for the sake of its idle threads.
func (p *program) Close() {
	if f, err := p.library.Func("omp_get_max_threads"); err == nil {
		if _, kept := openMPs.LoadOrStore(f.Address, true); !kept {
			return
		}
	}
	p.library.Close()
}

type call struct {
	*program
	args    []driver.Arg
	context cfamily.Context
	slots   []uint64
	// words are the C function's arguments.
	words  []uintptr
	status cfamily.Status
	// serial says that the plan stays on one thread while its integer arguments are those in slots.
	serial bool
	job    job
}

func (p *program) Bind(args []driver.Arg) (driver.Call, error) {
	c := &call{program: p, args: args, slots: make([]uint64, len(p.plan.Entry.Params)+1)}
	c.context.Threads, c.context.CacheBytes = int64(p.info.Threads), p.info.Caches
	c.words = []uintptr{uintptr(unsafe.Pointer(&c.context)), uintptr(unsafe.Pointer(&c.slots[0]))}
	c.job = job{run: c.invoke, done: make(chan struct{}, 1)}
	c.fillSlots()
	c.serial = isSerial(p.plan, p.info, c.slots)
	return c, nil
}

// fillSlots copies the arguments to where C reads them, and reports whether an integer changed.
func (c *call) fillSlots() (changed bool) {
	i := 0
	for param, arg := range driver.EntryArgs(c.plan, c.args) {
		if memory, ok := arg.Memory.(*host.Memory); ok {
			c.slots[i] = uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory.Bytes))))
		} else if slot := cfamily.Slots(param.Type, arg.Value)[0]; slot != c.slots[i] {
			c.slots[i], changed = slot, changed || !param.Type.IsReal()
		}
		i++
	}
	return changed
}

func (c *call) invoke() { c.status = cfamily.Status(c.run.Call(c.words...)) }

func (c *call) Run(ctx context.Context) error {
	if c.plan.Kernel.Normal {
		return c.runLinked(ctx)
	}
	return c.runAlone(ctx)
}

func (c *call) runAlone(ctx context.Context) error {
	if c.fillSlots() {
		c.serial = isSerial(c.plan, c.info, c.slots)
	}
	c.context.Limit = uint64(pages.Left()) // malloc promises memory that is not there
	if ctx.Done() != nil {
		defer c.watch(ctx)()
	}
	if !c.serial {
		crowding.enter(c.info.Threads)
		defer crowding.leave()
	}
	if c.serial || isPinned() {
		c.invoke()
	} else if err := c.job.runOnPool(ctx); err != nil {
		return err
	}
	switch c.status {
	case cfamily.OK:
		return nil
	case cfamily.Cancelled:
		return ctx.Err()
	case cfamily.OutOfMemory:
		pages.Refresh() // for the next try
		return fmt.Errorf("%w: %w", driver.ErrOutOfMemory, cfamily.ErrOutOfMemory)
	}
	return c.context.Err(c.plan, c.status)
}

// watch passes the end of ctx on to the running code, until the function that it returns is called.
func (c *call) watch(ctx context.Context) (finish func()) {
	stop := context.AfterFunc(ctx, func() { atomic.StoreInt64(&c.context.Cancelled, 1) })
	return func() {
		if !stop() {
			for !atomic.CompareAndSwapInt64(&c.context.Cancelled, 1, 0) {
				runtime.Gosched() // the flag is about to be set, and must not stop the next run
			}
		}
	}
}

func (c *call) Progress() (done, total int64) {
	return atomic.LoadInt64(&c.context.Done), atomic.LoadInt64(&c.context.Total)
}

func (c *call) Close() { c.free.Call(uintptr(unsafe.Pointer(&c.context))) }
