package evolve

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// Score returns the coherence of each tree on the rows of t, with (z - y) mod M as the residual.
func Score(ctx context.Context, device *stencilc.Device, t *Table, trees []Tree) ([]float64, error) {
	if err := t.checkSample(); err != nil {
		return nil, err
	}
	for i, tree := range trees {
		if err := tree.check(t.coding()); err != nil {
			return nil, fmt.Errorf("tree %d: %w", i+1, err)
		}
	}
	coherence := make([]float64, len(trees))
	if len(trees) == 0 {
		return coherence, nil
	}
	s, err := newScorer(ctx, device, t, len(trees))
	if err != nil {
		return nil, err
	}
	defer s.close()
	scores, err := s.score(ctx, plant(t.coding(), trees))
	for i, score := range scores {
		coherence[i] = s.coherence(score)
	}
	return coherence, err
}

// scorer gives each candidate the weight of the pairs of rows on which its residuals agree.
type scorer struct {
	session   session
	evaluator *evaluator
	discord   *stencilc.Call
	// total is the weight of all pairs.
	total  int64
	scores []int64
}

// newScorer returns a scorer for up to so many candidates at once.
func newScorer(ctx context.Context, device *stencilc.Device, t *Table, candidates int) (*scorer, error) {
	sc := &scorer{session: session{device: device}, scores: make([]int64, candidates)}
	s := &sc.session
	t = t.sorted() // neighbours are then at like distances from any row, and fill fewer rings
	planes, words := bits.Len(uint(t.Modulus-1)), t.words()
	ring, shift, rings := weigh(ctx, s, t)
	consts, total := map[string]int{"PLANES": planes, "RINGS": rings}, make([]int64, 1)
	s.once(ctx, "coherence", "total", consts, stencilc.Args{"ring": ring, "shift": shift, "all": total})
	residual := buffer[uint64](s, nil, planes, words, candidates)
	sc.total, sc.evaluator = total[0], newEvaluator(s, t, residual)
	sc.discord = s.bind(s.compile("coherence", "discord", consts),
		stencilc.Args{"ring": ring, "shift": shift, "residual": residual, "differing": sc.scores})
	if s.err != nil {
		sc.close()
		return nil, s.err
	}
	return sc, nil
}

// weigh sorts the pairs of rows into rings of one distance, as coherence.stencil describes.
func weigh(ctx context.Context, s *session, t *Table) (ring *stencilc.Buffer[uint64], shift *stencilc.Buffer[int64], rings int) {
	words, width := t.words(), arith.CeilDiv(t.coding().inputs, 64)
	packed := make([]uint64, len(t.Rows)*width)
	for i, r := range t.Rows {
		for k, bit := range r.X {
			packed[i*width+k/64] |= uint64(bit) << (k % 64)
		}
	}
	x, rows := buffer(s, packed, len(t.Rows), width), 64*words
	near, far := make([]int64, words*rows), make([]int64, words*rows)
	s.once(ctx, "distances", "extremes", nil, stencilc.Args{"x": x, "near": near, "far": far, "W": words})

	nearest := int64(math.MaxInt64)
	for w := range words {
		for _, d := range near[w*rows:][min(64*w+1, len(t.Rows)):len(t.Rows)] {
			nearest = min(nearest, d)
		}
	}
	// A pair at the horizon weighs 1. It is as far out as lets the total fit in an int64.
	horizon := min(slices.Max(far), nearest+int64(62-2*bits.Len(uint(len(t.Rows)-1))))
	shifts := make([]int64, len(far))
	for i := range far {
		far[i] = min(far[i], horizon)
		shifts[i], rings = horizon-far[i], max(rings, int(far[i]-near[i])+1)
	}
	ring = buffer[uint64](s, nil, words, rows, rings)
	s.once(ctx, "distances", "rings", nil, stencilc.Args{"x": x, "far": far, "ring": ring})
	return ring, buffer(s, shifts, words, rows), rings
}

// score returns the scores of the trees of some forests. The next call overwrites them.
//
// A perfect tree scores the more the smaller it is, so that a search which has nothing left to gain sheds the
// parts that matter only on unseen rows.
func (s *scorer) score(ctx context.Context, forests ...*forest) ([]int64, error) {
	trees := 0
	for _, f := range forests {
		if err := s.evaluator.evaluate(ctx, f, trees); err != nil {
			return nil, err
		}
		trees += f.trees()
	}
	if err := s.discord.Run(ctx); err != nil {
		return nil, err
	}
	scores := s.scores
	for _, f := range forests {
		for i, size := range f.sizes {
			if scores[i] = s.total - scores[i]; scores[i] == s.total {
				scores[i] += int64(MaxTreeNodes - size)
			}
		}
		scores = scores[f.trees():]
	}
	return s.scores[:trees], nil
}

func (s *scorer) coherence(score int64) float64 {
	return float64(min(score, s.total)) / float64(s.total)
}

func (s *scorer) close() {
	s.evaluator.scratch.close()
	s.session.close()
}
