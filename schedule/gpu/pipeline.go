package gpu

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// pipeline is several steps in a row, as tasks that pass values to each other.
//
// A streaming pipeline moves along the grid's first axis, one plane in each turn. Each task works so many
// planes behind the newest that what it reads is ready, and a value is kept for as many turns as it is read.
// A pipeline that does not stream has one turn, for the whole of its tile.
type pipeline struct {
	*step
	depth   int
	streams bool
	tasks   []*task // those that load come first
	values  []*value

	// halo is how many cells below and above its own a work-group must load along each axis.
	halo [2]offset
	// fewest is how many cells along each axis a work-group must own at least.
	fewest offset
	// A work-group's turns start lead planes before its first, and end trail planes after its last.
	lead, trail int
}

// task loads a channel, or computes a stage in one of the steps.
type task struct {
	load  *channel
	stage *stage
	level int // the step, counted from the pipeline's first

	reads   [2][]read // for each variant
	results []*value
	lag     int
	// need is how many cells below and above the work-group's own must be right, along each axis.
	need [2]offset
	// final says that something of it goes to memory.
	final bool
}

// read is a tap of a value that was made age turns before.
type read struct {
	tap
	*value
	age int
}

// value is a layer in one of the steps.
type value struct {
	name string
	elem ir.Type
	task *task
	// ages holds the ages at which it is read, in rising order.
	ages []int
	// store is the channel that ends with it, if any.
	store *channel
}

// kept is for how many turns after its own v is kept.
func (v *value) kept() int {
	if len(v.ages) == 0 {
		return 0
	}
	return v.ages[len(v.ages)-1]
}

func newPipeline(s *step, depth int, streams bool) *pipeline {
	p := &pipeline{step: s, depth: depth, streams: streams}
	current := map[*layer]*value{}
	for _, c := range s.channels {
		current[c.before] = p.result(p.add(&task{load: c}), c.before)
	}
	taps := make([][2][]tap, len(s.stages))
	for i, st := range s.stages {
		taps[i] = [2][]tap{st.tapsOf(anywhere), st.tapsOf(interior)}
	}
	for level := range depth {
		for i, st := range s.stages {
			t := p.add(&task{stage: st, level: level, final: len(st.outlets[anywhere]) > 0})
			for v, used := range taps[i] {
				for _, tap := range used {
					t.reads[v] = append(t.reads[v], read{tap: tap, value: current[tap.layer]})
				}
			}
			for _, l := range st.results {
				current[l] = p.result(t, l)
			}
		}
		for _, c := range s.channels {
			current[c.before] = current[c.after]
		}
	}
	for _, c := range s.channels {
		if v := current[c.before]; c.written {
			v.store, v.task.final = c, true
		}
	}
	p.reach()
	if streams {
		p.time()
	}
	return p
}

func (p *pipeline) add(t *task) *task {
	p.tasks = append(p.tasks, t)
	return t
}

func (p *pipeline) result(t *task, l *layer) *value {
	v := &value{name: fmt.Sprintf("%s_%d", l.name, t.level+1), elem: l.elem, task: t}
	if t.load != nil {
		v.name = l.name + "_0"
	}
	t.results, p.values = append(t.results, v), append(p.values, v)
	return v
}

// first is the first axis along which a work-group holds several cells at once.
func (p *pipeline) first() int {
	if p.streams {
		return 1
	}
	return 0
}

// reach works out, from the last task back, how far beyond a work-group's own cells each must be right.
func (p *pipeline) reach() {
	for _, t := range slices.Backward(p.tasks) {
		for _, r := range t.reads[anywhere] {
			for a := range p.axes {
				d := p.spread(t.stage, a, r.at[a])
				need := &r.task.need
				need[0][a], need[1][a] = max(need[0][a], t.need[0][a]-d), max(need[1][a], t.need[1][a]+d)
			}
		}
		for a := range p.axes {
			p.halo[0][a], p.halo[1][a] = max(p.halo[0][a], t.need[0][a]), max(p.halo[1][a], t.need[1][a])
		}
	}
}

// spread returns how far a tap at distance d along axis a widens the halo. A statement at one end of the
// axis that reads inwards widens it by nothing, provided that the work-group there owns the cell.
func (p *pipeline) spread(s *stage, a, d int) int {
	const near = 4
	at, axis := s.pinned[a], p.axes[a]
	if at == nil || axis.period != nil || a < p.first() {
		return d
	}
	if n, ok := at.Int(); ok && d > 0 && n <= near {
		p.fewest[a] = max(p.fewest[a], int(n)+d+1)
		return 0
	}
	if n, ok := ir.Distance(axis.extent, at); ok && d < 0 && n <= near {
		p.halo[1][a] = max(p.halo[1][a], int(n)-d-1) // the last work-group owns its upper halo and a cell more
		return 0
	}
	return d
}

// time gives each task its lag: the least for those that write to memory, and for the others the most
// that keeps none of those waiting, so that values are kept no longer than they must be.
func (p *pipeline) time() {
	for _, t := range p.tasks {
		for _, r := range t.reads[anywhere] {
			t.lag = max(t.lag, r.task.lag+r.at[0])
		}
	}
	latest := map[*task]int{}
	for _, t := range slices.Backward(p.tasks) {
		if lag, read := latest[t]; read && !t.final && (t.load != nil || !t.stage.helper) {
			t.lag = lag
		}
		for _, r := range t.reads[anywhere] {
			if lag, known := latest[r.task]; !known || t.lag-r.at[0] < lag {
				latest[r.task] = t.lag - r.at[0]
			}
		}
	}
	p.lead = math.MinInt
	for _, t := range p.tasks {
		p.lead, p.trail = max(p.lead, t.need[0][0]-t.lag), max(p.trail, t.lag)
		for _, reads := range t.reads {
			for i, r := range reads {
				reads[i].age = t.lag - r.at[0] - r.task.lag
				if n, known := slices.BinarySearch(r.ages, reads[i].age); !known {
					r.ages = slices.Insert(r.ages, n, reads[i].age)
				}
			}
		}
	}
}
