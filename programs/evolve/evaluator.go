package evolve

import (
	"context"
	"errors"
	"maps"
	"math/bits"

	"github.com/stencilc/stencilc"
)

// evaluator turns forests into residuals on a device.
type evaluator struct {
	coding
	words  int
	kernel *stencilc.Kernel
	// fixed holds the arguments that are the same for all forests.
	fixed stencilc.Args

	// scratch owns the call and its buffers, which are replaced when a forest outgrows them.
	scratch       session
	call          *stencilc.Call
	digits        *stencilc.Buffer[uint8]
	child         *stencilc.Buffer[int32]
	start         *stencilc.Buffer[int64]
	nodes, widest int
}

func newEvaluator(s *session, t *Table, residual *stencilc.Buffer[uint64]) *evaluator {
	e := &evaluator{coding: t.coding(), words: t.words(), fixed: stencilc.Args{"residual": residual}, scratch: session{device: s.device}}
	if e.packed() {
		z := make([]uint64, e.words)
		for i, r := range t.Rows {
			z[i/64] |= uint64(r.Z) << (i % 64)
		}
		e.kernel = s.compile("packed", "evaluate", nil)
		e.fixed["sums"], e.fixed["z"] = buffer(s, e.sums(t), e.stride(), 256, e.words), buffer(s, z, e.words)
		return e
	}
	rows := 64 * e.words
	x, z := make([]uint32, e.stride()*rows), make([]uint8, rows)
	for i, r := range t.Rows {
		x[i], z[i] = 1, r.Z
		for k, bit := range r.X {
			x[(k+1)*rows+i] = uint32(bit)
		}
	}
	e.kernel = s.compile("modular", "evaluate", map[string]int{"M": e.modulus})
	e.fixed["x"], e.fixed["z"] = buffer(s, x, e.stride(), rows), buffer(s, z, rows)
	return e
}

// sums tabulates, for each byte of a packed node and each of its values, the sum of the terms that it picks.
func (e *evaluator) sums(t *Table) []uint64 {
	terms := make([]uint64, 8*e.stride()*e.words)
	for i, r := range t.Rows {
		terms[i/64] |= 1 << (i % 64)
		for k, bit := range r.X {
			terms[(k+1)*e.words+i/64] |= uint64(bit) << (i % 64)
		}
	}
	sums := make([]uint64, e.stride()*256*e.words)
	for g := range e.stride() {
		table := sums[g*256*e.words:]
		for b := 1; b < 256; b++ {
			rest, term := table[b&(b-1)*e.words:], terms[(8*g+bits.TrailingZeros(uint(b)))*e.words:]
			for w := range e.words {
				table[b*e.words+w] = rest[w] ^ term[w]
			}
		}
	}
	return sums
}

// evaluate makes the trees of f the candidates from first on.
func (e *evaluator) evaluate(ctx context.Context, f *forest, first int) error {
	start, widest := f.levels()
	if err := e.reserve(len(f.child), widest); err != nil {
		return err
	}
	err := errors.Join(e.digits.WriteAt(f.digits, 0), e.child.WriteAt(f.child, 0), e.start.WriteAt(start, 0),
		e.call.Set("levels", len(start)-1), e.call.Set("first", first), e.call.Set("trees", f.trees()))
	if err != nil {
		return err
	}
	return e.call.Run(ctx)
}

// reserve makes room for a forest of so many nodes, with at most widest of them at one depth.
func (e *evaluator) reserve(nodes, widest int) error {
	s := &e.scratch
	if nodes <= e.nodes && widest <= e.widest {
		return s.err
	}
	s.close()
	e.nodes, e.widest = max(e.nodes, 2*nodes), max(e.widest, 2*widest)
	e.digits, e.child = buffer[uint8](s, nil, e.nodes, e.stride()), buffer[int32](s, nil, e.nodes)
	e.start = buffer[int64](s, nil, e.nodes)
	args := maps.Clone(e.fixed)
	args["digits"], args["child"], args["start"], args["B"] = e.digits, e.child, e.start, e.widest
	e.call = s.bind(e.kernel, args)
	return s.err
}
