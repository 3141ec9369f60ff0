package executor

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
)

const (
	// A batch ends at batchCommands commands or at batchThreads GPU threads, and at most two are under way,
	// so a call can be cancelled soon. Time plays no part, and so each call makes the same batches.
	batchCommands = 128
	batchThreads  = 1 << 24
	// faultInterval is how often a long call waits for the device to look for a fault.
	faultInterval = 200 * time.Millisecond
	faultBytes    = 16
)

// machine is the state of a call.
type machine struct {
	*program
	driver.Meter
	args []driver.Arg
	ctx  context.Context
	err  error

	// frames holds a frame for each depth of call, of which frame is the one in use.
	frames [][]slot
	frame  []slot
	depth  int

	// workspace holds the largest block so far for each depth of allocation. The first held are in use.
	workspace []block
	held      int

	batch    Batch
	commands int
	threads  float64
	// last is the latest run, if one batch held all of it. flushed says that the present one has submitted some.
	last    replay
	flushed bool
	// ran says that the call has run before, and postponed that the device may not have finished that run.
	ran, postponed bool

	// parcels holds the messages that are under way.
	parcels []parcel

	// faults is the device's fault word, if any kernel has one, and suspect says that one has run since lastLook.
	faults   Memory
	bell     *atomic.Int32
	suspect  bool
	lastLook time.Time
	scratch  [faultBytes]byte
}

// replay is a run whose launches follow from its arguments alone, so that the next need not walk the plan.
type replay struct {
	args    []driver.Arg
	batch   Batch
	suspect bool
}

type block struct {
	memory Memory
	bytes  int64
}

type launch struct {
	kernel int
	groups [3]number
	args   []func(*machine) uint64
}

func (p *program) Bind(args []driver.Arg) (driver.Call, error) {
	m := &machine{program: p, args: args, frames: [][]slot{make([]slot, p.entry.slots)}}
	if slices.ContainsFunc(p.kernels, func(k driver.Kernel) bool { return k.Faults }) {
		if err := m.watchFaults(); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

// watchFaults makes the fault word, which the address of the device's bell follows.
func (m *machine) watchFaults() error {
	ringer, rings := m.device.(Ringer)
	bytes := int64(faultBytes)
	if rings {
		bytes += 8
	}
	faults, err := m.device.Alloc(bytes)
	if err != nil {
		return err
	}
	if m.faults = faults.(Memory); !rings {
		return nil
	}
	bell, address := ringer.Bell()
	m.bell = bell
	return faults.Write(faultBytes, binary.NativeEndian.AppendUint64(nil, address))
}

func (m *machine) Close() {
	if m.postponed {
		_ = m.queue.Finish() // the Queue's own wait reports a failure
	}
	for _, b := range append(m.workspace, block{memory: m.faults}) {
		if b.memory != nil {
			b.memory.Free()
		}
	}
}

func (m *machine) Run(ctx context.Context) error {
	m.ctx, m.err, m.lastLook = ctx, nil, time.Now()
	m.parcels = m.parcels[:0]
	if len(m.last.batch) > 0 && slices.EqualFunc(m.last.args, m.args, isSame) {
		m.suspect = m.last.suspect
		m.check(m.queue.Submit(m.last.batch))
	} else {
		m.walk()
	}
	if fault := m.deviceFault(); fault != nil {
		return fault // it came before anything that stopped the host
	}
	// A first run is waited for, since a driver may finish compiling in it.
	if m.postponed = m.ran && m.err == nil && driver.Postpone(ctx, m.device, m.queue.Finish); !m.postponed {
		m.check(m.queue.Finish())
	}
	m.ran = true
	return m.err
}

// isSame tells the two zeros apart, as a kernel may.
func isSame(a, b driver.Arg) bool {
	return a == b && math.Signbit(a.Value.Re) == math.Signbit(b.Value.Re) && math.Signbit(a.Value.Im) == math.Signbit(b.Value.Im)
}

// walk runs the plan's host code, and submits its launches.
func (m *machine) walk() {
	m.frame, m.depth, m.held, m.flushed, m.last.batch = m.frames[0], 0, 0, false, m.last.batch[:0]
	place := 0
	for _, arg := range driver.EntryArgs(m.plan, m.args) {
		memory, _ := arg.Memory.(Memory)
		m.frame[place] = slot{arg.Value, memory}
		place++
	}
	if m.entry.body(m); !m.flushed && m.err == nil {
		m.last = replay{append(m.last.args[:0], m.args...), append(m.last.batch, m.batch...), m.suspect}
	}
	m.submit()
}

// check keeps the first error, and reports whether the call goes on.
func (m *machine) check(err error) bool {
	if m.err == nil {
		m.err = err
	}
	return m.err == nil
}

func (m *machine) call(callee *function, args []operand, tooDeep *ir.Fault) bool {
	if m.depth == ir.MaxCallDepth {
		return m.check(tooDeep)
	}
	if m.depth++; m.depth == len(m.frames) {
		m.frames = append(m.frames, nil)
	}
	caller, frame := m.frame, slices.Grow(m.frames[m.depth][:0], callee.slots)[:callee.slots]
	for i, arg := range args {
		frame[i] = arg(m)
	}
	m.frames[m.depth], m.frame = frame, frame
	if m.err == nil {
		callee.body(m)
	}
	m.frame = caller
	m.depth--
	return true
}

func (m *machine) alloc(s *loop.Alloc, extents []number) Memory {
	var shape [8]int64 // on the stack, at any usual rank
	sizes := shape[:0]
	for _, extent := range extents {
		sizes = append(sizes, extent(m).Int)
	}
	bytes, fits := driver.Bytes(s.Var.Type, sizes)
	if !fits {
		m.check(fmt.Errorf("%w: %w", driver.ErrOutOfMemory, cfamily.ErrOutOfMemory))
	}
	if m.held == len(m.workspace) {
		m.workspace = append(m.workspace, block{})
	}
	b := &m.workspace[m.held]
	if m.err != nil || (b.memory == nil || b.bytes < bytes) && !m.replace(b, bytes) {
		return nil
	}
	m.held++
	if s.Zero && bytes > 0 {
		m.enqueue(Zero, [3]uint64{}, 2)
		m.batch = append(m.batch, b.memory.Handle(), uint64(bytes))
	}
	return b.memory
}

// replace gives b new memory, once nothing is queued that could use the old.
func (m *machine) replace(b *block, bytes int64) bool {
	if b.memory != nil {
		if m.submit(); !m.check(m.queue.Finish()) {
			return false
		}
		b.memory.Free()
		*b = block{}
	}
	memory, err := m.device.Alloc(bytes)
	if err != nil {
		return m.check(fmt.Errorf("allocating the kernel's local fields and second buffers: %w", err))
	}
	*b = block{memory.(Memory), bytes}
	return true
}

func (m *machine) launch(l *launch) {
	k := &m.kernels[l.kernel]
	groups, threads := [3]uint64{}, 1.0
	for axis, count := range l.groups {
		n := count(m).Int
		if n <= 0 {
			return
		}
		groups[axis], threads = uint64(n), threads*float64(n)*float64(k.Func.Group[axis])
	}
	var words [32]uint64 // apart from the batch, which an argument that reads a cell submits
	args := words[:0]
	for _, arg := range l.args {
		args = append(args, arg(m))
	}
	if m.err != nil {
		return
	}
	if k.Faults {
		args, m.suspect = append(args, m.faults.Handle()), true
	}
	m.enqueue(l.kernel, groups, len(args))
	m.batch = append(m.batch, args...)
	if m.threads += threads; m.commands >= batchCommands || m.threads >= batchThreads {
		m.submit()
		m.check(m.queue.Throttle())
		m.lookIfDue()
	}
}

// enqueue starts a command, whose arguments the caller appends.
func (m *machine) enqueue(kernel int, groups [3]uint64, args int) {
	m.batch = append(m.batch, uint64(args), uint64(kernel), groups[0], groups[1], groups[2])
	m.commands++
}

func (m *machine) submit() {
	if m.commands > 0 {
		m.check(m.queue.Submit(m.batch))
	}
	m.batch, m.commands, m.threads, m.flushed = m.batch[:0], 0, 0, true
}

// readBack waits for the launches so far and reads one cell.
func (m *machine) readBack(memory Memory, offset int64, t ir.Type) ir.Value {
	m.submit()
	m.lookIfDue()
	cell := ir.Cells{Elem: t, Bytes: m.scratch[:t.Size()]}
	if m.err != nil || !m.check(memory.Read(offset*int64(t.Size()), cell.Bytes)) {
		return ir.Value{}
	}
	return cell.Get(0)
}

func (m *machine) lookIfDue() {
	if m.suspect && time.Since(m.lastLook) > faultInterval {
		m.check(m.deviceFault())
	}
}

// deviceFault waits for the launches that were submitted, and takes the fault that they have reported, if any.
func (m *machine) deviceFault() error {
	if !m.suspect {
		return nil
	}
	m.suspect, m.lastLook = false, time.Now()
	if m.bell != nil {
		if err := m.queue.Finish(); err != nil || m.bell.Load() == 0 {
			return err
		}
	}
	word := ir.Cells{Elem: ir.I64, Bytes: m.scratch[:]}
	if err := m.faults.Read(0, word.Bytes); err != nil {
		return err
	}
	fault := cfamily.FaultWord{ID: word.Get(0).Int, Value: word.Get(1).Int}
	if fault.ID != 0 {
		clear(word.Bytes)
		m.check(m.faults.Write(0, word.Bytes))
	}
	return fault.Err(m.plan)
}
