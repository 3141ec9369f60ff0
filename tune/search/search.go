package search

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// memory is the most timings that the process holds. Its cost grows with their cube.
	memory = 128
	// draws is how many random points compete in each choice, beside the neighbours of the best.
	draws = 150
	// patience is how many timings may bring no improvement before the search also looks elsewhere.
	patience = 4
	// homely is for how many timings a search that has a start changes one parameter at a time.
	homely = 24
	// A search opens with fromModel points if it has a model, and with atRandom if it has no start.
	fromModel, atRandom = 6, 8
	// trust turns the model's gain in speed, and caution a step from the start, into deviations of the timings.
	trust, caution = 3, 0.3
	// believable is the most that the model is taken to gain on a start which was itself chosen with care.
	believable = 1.1
	// attempts is how many random points may be known or forbidden before a space counts as exhausted.
	attempts = 20000
)

// Search chooses the points to time.
type Search struct {
	space   *Space
	random  *rand.Rand
	learner *learner
	// taken holds the points that are not to be proposed again.
	taken   map[Point]bool
	timings []timing
	// ranking holds the points that a model has priced, most promising first, and expected stands in for that model.
	ranking  []sample
	expected *process
	// process is nil whenever there is a timing that it has not seen.
	process *process
	pending []Point
	// record is the time after the last real improvement, and barren counts the timings since.
	record float64
	barren int
}

type timing struct {
	Point
	seconds float64
}

func bySpeed(a, b timing) int {
	return cmp.Or(cmp.Compare(a.seconds, b.seconds), cmp.Compare(a.Point, b.Point))
}

// New starts a search. The same seed and the same timings give the same points.
func New(space *Space, seed uint64) *Search {
	return &Search{space: space, random: rand.New(rand.NewPCG(seed, 0)), learner: newLearner(space), taken: map[Point]bool{}}
}

// Expect gives a model's seconds for some points, among them the space's Start. The search begins with the
// best of those, and goes on trusting the model as far as the timings bear it out.
func (s *Search) Expect(seconds map[Point]float64) {
	var samples []sample
	for _, p := range slices.Sorted(maps.Keys(seconds)) {
		samples = append(samples, sample{Point: p, value: min(seconds[s.space.Start]/seconds[p], believable) - 1})
	}
	s.expected = newLearner(s.space).fit(samples, 30, s.random)
	for _, x := range samples {
		s.ranking = append(s.ranking, s.sample(x.Point))
	}
	slices.SortStableFunc(s.ranking, func(a, b sample) int { return cmp.Compare(b.trend, a.trend) })
}

// Observe records the time of a point, which is infinite if it failed.
func (s *Search) Observe(p Point, seconds float64) {
	s.Withdraw(p)
	if s.barren++; s.record == 0 || seconds < 0.98*s.record {
		s.record, s.barren = seconds, 0
	}
	s.timings, s.process = append(s.timings, timing{p, seconds}), nil
}

// Withdraw says that p will not be timed.
func (s *Search) Withdraw(p Point) {
	s.taken[p], s.pending = true, slices.DeleteFunc(s.pending, func(q Point) bool { return q == p })
}

// Next returns n points to time, or fewer if no more are left. They keep away from each other, and from
// earlier ones that have not been observed yet.
func (s *Search) Next(n int) (points []Point) {
	for range n {
		p, ok := s.opening()
		if !ok && slices.ContainsFunc(s.timings, timing.succeeded) {
			p, ok = s.mostPromising()
		}
		if !ok {
			if p, ok = s.draw(); !ok {
				break
			}
		}
		s.taken[p], s.pending, points = true, append(s.pending, p), append(points, p)
	}
	return points
}

func (s *Search) isOpen(p Point) bool { return !s.taken[p] && s.space.Holds(p) }

// opening returns one of the first points: the start and the model's best, or else random ones.
func (s *Search) opening() (Point, bool) {
	begun := len(s.timings) + len(s.pending)
	if start := s.space.Start; start != "" && s.isOpen(start) {
		return start, true
	}
	if i := slices.IndexFunc(s.ranking, s.opens); i >= 0 && begun < fromModel {
		return s.ranking[i].Point, true
	}
	if s.space.Start == "" && begun < atRandom {
		return s.draw()
	}
	return "", false
}

// opens reports whether a point is open, and moves only parameters that no other has moved yet.
func (s *Search) opens(x sample) bool {
	for p := range s.taken {
		for i := range len(p) {
			if p[i] != s.space.Start[i] && x.Point[i] != s.space.Start[i] {
				return false
			}
		}
	}
	return s.isOpen(x.Point)
}

func (t timing) succeeded() bool { return !math.IsInf(t.seconds, 1) }

func (s *Search) draw() (Point, bool) {
	for range attempts {
		if p := s.space.Draw(s.random); s.isOpen(p) {
			return p, true
		}
	}
	if i := slices.IndexFunc(s.space.Points, s.isOpen); i >= 0 {
		return s.space.Points[i], true
	}
	return "", false
}

// sample returns p with its trend: what the model expects, less a little for each step away from the start.
func (s *Search) sample(p Point) sample {
	x := sample{Point: p}
	if s.expected != nil {
		with, _ := s.expected.predict(x)
		x.trend = trust * with
	}
	for i := range len(s.space.Start) {
		if steps := math.Abs(float64(p[i]) - float64(s.space.Start[i])); steps > 0 {
			x.trend -= caution * (1 + math.Log2(steps)/2)
			if s.space.Params[i].Seldom {
				x.trend -= 2 * caution
			}
		}
	}
	return x
}

// learn fits the process to the best timings and to a random part of the others. It learns speeds, not
// times, since the differences among slow points are of no interest.
func (s *Search) learn() {
	slices.SortFunc(s.timings, bySpeed)
	kept := slices.Clone(s.timings)
	for len(kept) > memory {
		i := memory/2 + s.random.IntN(len(kept)-memory/2)
		kept = slices.Delete(kept, i, i+1)
	}
	speeds := make([]float64, len(kept))
	for i, t := range kept {
		if speeds[i] = kept[0].seconds / t.seconds; !t.succeeded() {
			speeds[i] = speeds[i-1]
		}
	}
	floats.AddConst(-floats.Sum(speeds)/float64(len(speeds)), speeds)
	spread := max(floats.Norm(speeds, 2)/math.Sqrt(float64(len(speeds))), 0.05)
	samples := make([]sample, len(kept))
	for i, t := range kept {
		samples[i] = s.sample(t.Point)
		samples[i].value, samples[i].doubt = speeds[i]/spread, s.space.Noise*s.space.Noise/(spread*spread)
	}
	s.process = s.learner.fit(samples, 12, s.random)
}

// mostPromising returns the point whose expected improvement is greatest: among the neighbours of the best few
// and, every other time, wherever a climb from random points leads. While the best does not improve, half the
// choices look for another peak.
func (s *Search) mostPromising() (Point, bool) {
	if s.process == nil {
		s.learn()
	}
	c := s.newContest()
	roams := s.space.Start == "" || len(s.timings) >= homely
	if roams && s.barren >= patience && s.random.IntN(2) == 0 {
		c.shun(s.timings[0].Point)
	}
	centres := slices.DeleteFunc(slices.Clone(s.timings), func(t timing) bool { return !c.admits(t.Point) })
	for _, t := range centres[:min(len(centres), 3)] {
		c.enterNeighbours(t.Point)
	}
	if c.winner == "" || roams && (len(s.timings)+len(s.pending))%2 == 0 {
		for range draws {
			c.enter(s.space.Draw(s.random))
		}
		for last := Point(""); last != c.winner; {
			last = c.winner
			c.enterNeighbours(last)
		}
	}
	return c.winner, c.winner != ""
}

// contest finds the most promising of the points that enter it.
type contest struct {
	*Search
	// process takes the pending points to have turned out as expected, and toBeat is the best value in it.
	process       process
	toBeat, scale float64
	entered       map[Point]bool
	winner        Point
	promise       float64
	// shunned, if set, is a point that entrants must differ from in most parameters.
	shunned Point
}

func (s *Search) newContest() *contest {
	c := &contest{Search: s, process: *s.process, scale: s.process.scale(), entered: map[Point]bool{}, promise: -1}
	c.toBeat = c.process.samples[0].value
	for _, p := range s.pending {
		x := s.sample(p)
		x.value, _ = c.process.predict(x)
		c.process.add(x)
		c.toBeat = max(c.toBeat, x.value)
	}
	return c
}

// shun makes the contest one for a second peak, away from p.
func (c *contest) shun(p Point) {
	c.shunned, c.toBeat = p, -1
	for _, x := range c.process.samples {
		if c.admits(x.Point) {
			c.toBeat = max(c.toBeat, x.value)
		}
	}
}

func (c *contest) admits(p Point) bool {
	alike, free := 0, 0
	for i := range len(c.shunned) {
		if param := c.space.Params[i]; !param.Pinned && len(param.Values) > 1 {
			if free++; p[i] == c.shunned[i] {
				alike++
			}
		}
	}
	return free == 0 || 2*alike < free
}

func (c *contest) enterNeighbours(p Point) {
	for q := range c.space.Neighbours(p) {
		c.enter(q)
	}
}

func (c *contest) enter(p Point) {
	if c.entered[p] || !c.admits(p) || !c.isOpen(p) {
		return
	}
	c.entered[p] = true
	mean, variance := c.process.predict(c.sample(p))
	deviation := math.Sqrt(variance*c.scale) + 1e-9
	z := (mean - c.toBeat) / deviation
	improvement := deviation * (z*math.Erfc(-z/math.Sqrt2)/2 + math.Exp(-z*z/2)/math.Sqrt(2*math.Pi))
	if improvement > c.promise {
		c.winner, c.promise = p, improvement
	}
}
