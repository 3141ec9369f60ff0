package traffic

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/machines"
)

const (
	// counted is the most iterations whose traffic is counted.
	counted = 100_000
	// settling is how many exact iterations follow a coarse warm-up, to put the first cache in order.
	settling = 10_000
	// The warm-up looks for empty ways each time it has covered 1/warmUpSteps of twice the caches' size.
	warmUpSteps = 100
	// maxLines bounds the memory and the time of a simulation. It is a cache of 4 GiB.
	maxLines = 1 << 26
)

// Simulate runs a nest through the caches of one of so many busy cores, and returns what arrives at each
// level after the first. Arrays lie back to back in alphabetical order. It warms the caches until they are
// full or the nest has run once, and then counts about 100,000 iterations. cell is the nest's usual cell size.
func Simulate(n *Nest, m *machines.Machine, cores int, cell float64) ([]Flow, error) {
	total := 0.0
	for _, level := range m.Caches() {
		c := Share(m, level, cores)
		if total += float64(c.Size()); float64(c.Sets)*float64(c.Ways) > maxLines {
			return nil, fmt.Errorf("%s: %s is too large to simulate; use the predictor lc", m.Source, level.Name)
		}
	}
	s := newSimulation(n, m, cores)
	iterations := 1.0
	for _, count := range s.cursor.counts {
		iterations *= float64(count)
	}
	done, step := 0.0, math.Ceil(2*total/cell/warmUpSteps)
	for i := 0; i < warmUpSteps && done < iterations && anyEmpty(s.caches); i++ {
		done += s.warm(min(step, iterations-done), iterations-done)
	}
	if left := iterations - done; left < counted+settling {
		s.run(left, 1)
	} else {
		s.run(settling, 1)
	}

	s.memory = counts{}
	for _, c := range s.caches {
		c.counts = counts{}
	}
	span := min(counted, iterations)
	s.run(span, 1)
	return s.flows(span), nil
}

// simulation is a nest on its way through some caches.
type simulation struct {
	cursor *cursor
	caches []*cache
	memory counts
	line   float64
	// bases is each array's address.
	bases []float64
	// exact lists the accesses that an iteration makes, loads first. coarse is those that the warm-up needs
	// if it takes only every leap-th iteration: one for each line.
	exact, coarse []int
	leap          int64
}

func newSimulation(n *Nest, m *machines.Machine, cores int) *simulation {
	s := &simulation{cursor: newCursor(n), line: float64(m.LineSize), bases: make([]float64, len(n.Arrays))}
	s.caches = newCaches(m, cores, &s.memory)
	for i, a := range n.Arrays {
		for j, b := range n.Arrays {
			if cmp.Or(cmp.Compare(b.Name, a.Name), j-i) < 0 {
				s.bases[i] += math.Ceil(b.Bytes/s.line) * s.line
			}
		}
	}
	fastest := 1.0
	for _, write := range []bool{false, true} {
		for i, a := range n.Accesses {
			if a.Write != write || a.fixed() || write && n.Bypass {
				continue
			}
			s.exact, fastest = append(s.exact, i), max(fastest, a.Inner())
			if a.Jumps == len(n.Loops) {
				fastest = s.line
			}
			if !slices.ContainsFunc(s.coarse, func(j int) bool { return a.beside(n.Accesses[j], s.line) }) {
				s.coarse = append(s.coarse, i)
			}
		}
	}
	s.leap = int64(max(s.line/fastest, 1))
	return s
}

// beside reports whether a and b are of one kind and stay within a line of each other.
func (a Access) beside(b Access, line float64) bool {
	return a.Array == b.Array && a.Write == b.Write && math.Abs(a.Offset-b.Offset) < line && slices.Equal(a.Strides, b.Strides)
}

// warm runs count of the iterations that are left, coarsely unless they are among the last. It returns count.
func (s *simulation) warm(count, left float64) float64 {
	coarse := max(min(count, left-settling), 0)
	s.run(coarse, s.leap)
	s.run(count-coarse, 1)
	return count
}

// run passes count iterations, of which it carries out every leap-th.
func (s *simulation) run(count float64, leap int64) {
	order, first, perLine := s.exact, s.caches[0], 1/s.line
	if leap > 1 {
		order = s.coarse
	}
	for left := int64(count); left > 0; left -= s.cursor.advance(min(leap, left)) {
		for _, i := range order {
			a := &s.cursor.nest.Accesses[i]
			e := entryOf(uint64(int64((s.bases[a.Array]+s.cursor.offset(i))*perLine)) & (1<<62 - 1))
			if a.Write {
				first.store(e)
			} else {
				first.load(e)
			}
		}
	}
}

// flows turns the counts of so many iterations into traffic.
func (s *simulation) flows(iterations float64) []Flow {
	n := s.cursor.nest
	flows := make([]Flow, len(s.caches))
	for i, before := range s.caches {
		arrived, scale := s.memory, s.line/iterations
		if i+1 < len(s.caches) {
			arrived = s.caches[i+1].counts
		}
		left := n.unshared(s.line, float64(before.Size()))
		flows[i] = Flow{float64(arrived.loads) * scale * left.Loads, float64(arrived.stores) * scale * left.Stores}
	}
	flows[len(flows)-1].Stores += n.bypassed()
	return flows
}

// unshared is the part of the loads and of the stores past a cache that is left when n shares its pass over memory.
// A simulation sees only one run of one nest.
func (n *Nest) unshared(line, capacity float64) Flow {
	shared, alone := n.Reuse(line).Past(Capacity(capacity)), n.Alone().Reuse(line).Past(Capacity(capacity))
	part := func(shared, alone float64) float64 {
		if shared >= alone {
			return 1
		}
		return shared / alone
	}
	return Flow{part(shared.Loads, alone.Loads), part(shared.Stores, alone.Stores)}
}
