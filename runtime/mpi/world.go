// Package mpi runs a kernel on the ranks of an MPI job, each with a part of the fields.
//
// MPI is reached through a small library that is built with mpicc when it is first needed, so stencilc itself
// builds and runs without it. Every method that involves the other ranks must be called by all of them, in the same
// order. A rank that fails between two such calls goes to [World.Sync] with its error instead, and the others'
// next call then gives [ErrElsewhere].
package mpi

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"unsafe"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir/link"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// ErrElsewhere is the error of a rank that stops because of another, which has the cause to report.
var ErrElsewhere = errors.New("another rank has failed")

// World is this process's place in the job. A process opens one at most, and uses it from the goroutine that did.
type World struct {
	Rank, Size int
	shim       shim
	// failed is set once the ranks know that one has failed.
	failed bool
}

type shim struct {
	Open   dl.Func `c:"stencilc_mpi_open"`
	Post   dl.Func `c:"stencilc_mpi_post"`
	Agree  dl.Func `c:"stencilc_mpi_agree"`
	Gather dl.Func `c:"stencilc_mpi_gather"`
	Close  dl.Func `c:"stencilc_mpi_close"`
	Exit   dl.Func `c:"exit"`
}

// Open starts MPI. If the machine lacks it, the error is a [*driver.MissingError].
func Open() (*World, error) {
	launcher := findLauncher()
	compiler, err := launcher.compiler()
	if err != nil {
		return nil, err
	}
	defer dl.KeepSignals()()
	w := &World{}
	library, err := cpu.Load(compiler, cfamily.MPIShim())
	if err == nil {
		err = library.Resolve(&w.shim)
	}
	if err != nil {
		return nil, fmt.Errorf("building the bridge to MPI: %w", err)
	}
	library.Publish() // Open MPI's plugins may look for its symbols without naming its library
	// On Linux a pinned goroutine runs its kernels itself, so only this thread ever calls MPI. Elsewhere threads take turns.
	unpin := cpu.Pin()
	const funneled, serialized = 1, 2
	var rank, size int64
	lacks := w.shim.Open.Call(uintptr(unsafe.Pointer(&rank)), uintptr(unsafe.Pointer(&size)))
	w.Rank, w.Size = int(rank), int(size)
	switch {
	case launcher.size > 1 && w.Size == 1:
		err = fmt.Errorf("%d ranks were started, but the MPI of %s sees only one, so it is not the launcher's; name the right mpicc in $MPICC", launcher.size, compiler)
	case lacks == funneled || lacks == serialized && goruntime.GOOS != "linux":
		err = fmt.Errorf("the MPI of %s does not allow a process to have threads", compiler)
	default:
		return w, nil
	}
	w.shim.Close.Call()
	unpin()
	return nil, err
}

// Exit ends MPI, which waits for the other ranks, and then the process. Go's own exit would not do: it skips C's exit handlers,
// in one of which MPICH takes leave of its launcher. Without that the launcher kills the other ranks, and reports a failure.
func (w *World) Exit(status int) {
	w.shim.Close.Call()
	w.shim.Exit.Call(uintptr(status))
}

// Post implements [link.Link].
func (w *World) Post(m link.Message, cells []byte) error {
	words := m.Words()
	if w.shim.Post.Call(uintptr(unsafe.Pointer(unsafe.SliceData(cells))), uintptr(unsafe.Pointer(&words[0])), uintptr(len(words))) != 0 {
		return ErrElsewhere
	}
	return nil
}

// Sync meets the other ranks, each with its error so far. The first rank that has one gets it back, and the others get
// [ErrElsewhere]. No message is under way afterwards, so a rank that has failed may free its fields.
func (w *World) Sync(err error) error {
	if w.failed {
		return err
	}
	var own uintptr
	if err != nil && !errors.Is(err, ErrElsewhere) {
		own = 1
	}
	first := int(w.shim.Agree.Call(own))
	if w.failed = first < w.Size; w.failed && first != w.Rank {
		return ErrElsewhere
	}
	return err
}

// Gather gives every rank the value of each, which must survive JSON.
func Gather[T any](w *World, own T) ([]T, error) {
	text, err := json.Marshal(own)
	if err = w.Sync(err); err != nil {
		return nil, err
	}
	longest := int(w.Most(int64(len(text))))
	all := make([]T, w.Size)
	for rank, text := range w.gather(append(text, bytes.Repeat([]byte(" "), longest-len(text))...)) {
		err = errors.Join(err, json.Unmarshal(text, &all[rank]))
	}
	return all, err
}

// Most returns the greatest of the ranks' numbers. The ranks must have met since they last did anything that can fail.
func (w *World) Most(own int64) int64 {
	for _, cell := range w.gather(binary.LittleEndian.AppendUint64(nil, uint64(own))) {
		own = max(own, int64(binary.LittleEndian.Uint64(cell)))
	}
	return own
}

// gather returns the bytes of each rank, which are equally many and not none.
func (w *World) gather(own []byte) [][]byte {
	all := make([]byte, len(own)*w.Size)
	w.shim.Gather.Call(uintptr(unsafe.Pointer(&own[0])), uintptr(len(own)), uintptr(unsafe.Pointer(&all[0])))
	return slices.Collect(slices.Chunk(all, len(own)))
}
