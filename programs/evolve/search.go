package evolve

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// The limits of a search.
const (
	MaxCandidates = 1 << 24
	MaxTreeNodes  = 4095
)

// Options shape a search. The same options and rows give the same search on every device.
type Options struct {
	Seed uint64 `json:"seed"`
	// Each epoch keeps so many Survivors, and gives each so many Offspring.
	Survivors int `json:"survivors"`
	Offspring int `json:"offspring"`
	// MaxNodes bounds the size of a tree.
	MaxNodes int `json:"max_nodes"`
	// KeepClones selects by score alone. Otherwise a tree that ties with a later one survives only where there
	// are too few different scores, which stops copies of the best tree from crowding out all others.
	KeepClones bool `json:"keep_clones"`
}

// DefaultOptions returns the usual search.
func DefaultOptions() Options { return Options{Seed: 1, Survivors: 100, Offspring: 10, MaxNodes: 255} }

// Check fails if an option is out of range.
func (o Options) Check() error {
	if err := within("the number of survivors", o.Survivors, 1, MaxCandidates/2); err != nil {
		return err
	}
	if err := within("the number of offspring", o.Offspring, 1, MaxCandidates/o.Survivors-1); err != nil {
		return err
	}
	return within("the most nodes in a tree", o.MaxNodes, 1, MaxTreeNodes)
}

func (o Options) mutants() int { return o.Survivors * o.Offspring }

// Search is a population that evolves. It is not safe for concurrent use.
type Search struct {
	problem *Problem
	options Options
	scorer  *scorer
	epoch   int
	// survivors are in rising order of their scores.
	survivors *forest
	scores    []int64

	// These keep their memory from one epoch to the next.
	broods    []*brood
	spare     *forest
	selection selection
	queue     []origin
}

// New compiles the kernels, and starts a search in which every candidate is the zero leaf.
func New(ctx context.Context, device *stencilc.Device, p *Problem, o Options) (*Search, error) {
	if err := cmp.Or(p.check(), o.Check()); err != nil {
		return nil, err
	}
	scorer, err := newScorer(ctx, device, &p.Table, o.mutants())
	if err != nil {
		return nil, err
	}
	s := &Search{problem: p, options: o, scorer: scorer, spare: &forest{}, selection: selection{keepClones: o.KeepClones}}
	for range arith.CeilDiv(o.mutants(), s.broodSize()) {
		s.broods = append(s.broods, &brood{})
	}
	zeros := slices.Repeat([]Tree{{}}, o.Survivors)
	if err := s.adopt(ctx, plant(p.coding(), zeros), 0); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// adopt makes survivors the outcome of the given epoch.
func (s *Search) adopt(ctx context.Context, survivors *forest, epoch int) error {
	scores, err := s.scorer.score(ctx, survivors)
	if err == nil {
		s.survivors, s.scores, s.epoch = survivors, slices.Clone(scores), epoch
	}
	return err
}

// Close frees what the search holds on its device.
func (s *Search) Close() { s.scorer.close() }

// Epoch is the number of epochs done.
func (s *Search) Epoch() int { return s.epoch }

// Coherence is that of the best tree so far.
func (s *Search) Coherence() float64 { return s.scorer.coherence(s.scores[len(s.scores)-1]) }

// Compilations is the number of kernels that were compiled or taken from the cache, all of them by [New].
func (s *Search) Compilations() int { return s.scorer.session.compilations }

// Step runs one epoch. After an error, the search is as it was.
func (s *Search) Step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	scores, err := s.scorer.score(ctx, s.breed()...)
	if err != nil {
		return err
	}
	s.keepBest(scores)
	s.epoch++
	return nil
}

// broodSize is how many mutants share a stream of random numbers, and are evaluated together. It must not
// depend on the machine.
func (s *Search) broodSize() int {
	if s.problem.coding().packed() {
		return 4096
	}
	return 1024
}

// breed makes the epoch's mutants on all cores.
func (s *Search) breed() []*forest {
	forests, size := make([]*forest, len(s.broods)), s.broodSize()
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(s.broods); i = int(taken.Add(1)) - 1 {
			b := s.broods[i]
			b.dice, forests[i] = newDice(s.options.Seed, s.epoch+1, i), &b.forest
			b.breed(s.survivors, i*size, min(size, s.options.mutants()-i*size), s.options.MaxNodes)
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(s.broods)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return forests
}

// keepBest picks the next survivors, given the scores of the mutants.
func (s *Search) keepBest(mutants []int64) {
	kept, size := len(s.scores), s.broodSize()
	for i, r := range s.selection.best(s.scores, mutants) {
		root := origin{s.survivors, int32(r.slot), int32(i)}
		if m := r.slot - kept; m >= 0 {
			root.forest, root.node = &s.broods[m/size].forest, int32(m%size)
		}
		s.scores[i], s.queue = r.score, append(s.queue, root)
	}
	s.queue = s.spare.gather(s.problem.coding(), s.queue)
	s.survivors, s.spare = s.spare, s.survivors
}

// Result is a winning tree and its merits.
type Result struct {
	Tree      Tree    `json:"tree"`
	Coherence float64 `json:"coherence"`
	// Accuracy is the share of the rows that it was bred on for which the tree is right.
	Accuracy float64 `json:"accuracy"`
	// UnseenAccuracy is the same for the problem's unseen rows, and nil if there are none.
	UnseenAccuracy *float64 `json:"unseen_accuracy"`
}

// Best returns the smallest of the trees with the highest coherence. Coherence is blind to the root's constant,
// so that is set to make the tree right most often.
func (s *Search) Best() Result {
	p, best := s.problem, len(s.scores)-1
	for i, score := range slices.Backward(s.scores) {
		if score == s.scores[best] && s.survivors.sizes[i] < s.survivors.sizes[best] {
			best = i
		}
	}
	tree := s.survivors.tree(int32(best))
	counts := p.residuals(tree)
	tree.Const = (tree.Const + slices.Index(counts, slices.Max(counts))) % p.Modulus
	r := Result{Tree: tree, Coherence: s.Coherence(), Accuracy: p.accuracy(tree)}
	if len(p.Unseen) > 0 {
		r.UnseenAccuracy = new((&Table{Modulus: p.Modulus, Rows: p.Unseen}).accuracy(tree))
	}
	return r
}
