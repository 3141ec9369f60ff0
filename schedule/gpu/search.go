package gpu

import (
	"errors"
	"slices"

	"github.com/stencilc/stencilc/schedule/lower"
)

// depths lists the steps in a launch that the model considers.
var depths = []int{2, 3, 4, 6, 8, 12, 16, 32}

// space lists the numbers of threads and of cells that the model considers along one axis of a tile.
type space struct{ threads, cells []int }

// spaces holds those for the tile's axes, by how many it has.
var spaces = [...][]space{
	1: {{[]int{32, 128}, []int{1, 2, 4, 8}}},
	2: {{[]int{8, 12, 16, 24}, []int{1, 2, 3, 4, 6, 8}}, {[]int{16, 32}, []int{1, 2, 4}}},
	3: {{[]int{4, 8}, []int{1, 2, 4}}, {[]int{4, 8}, []int{1, 2, 4}}, {[]int{8, 16}, []int{1, 2}}},
}

// search returns the best kernel that streams, for large grids, and the best that does not, for small
// ones. It leaves out one that does not pay. If the schedule gives a depth it returns just one.
func (l *blocked) search() ([]*estimate, error) {
	var found []*estimate
	for _, streams := range l.kinds() {
		if l.choices.Depth > 0 && len(found) > 0 {
			break
		}
		if best := l.best(streams); best != nil {
			found = append(found, best)
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case l.choices.Depth > 0:
		return nil, errors.New("the schedule's tile is too small for its halo, or too large for the device")
	}
	return nil, errors.New("no tile that fits in a compute unit would be quicker than one step at a time")
}

// fewAcross is how many tiles in a row of a flat grid are too few. Those at the edges run the slow variant and are
// partly empty, and short chunks are needed to fill the device.
const fewAcross = 24

// narrower returns the best kernel whose tile is one warp wide, for flat grids that are only a few tiles of the streaming
// e wide. It returns nil if the schedule has a say, or if that kernel is little narrower or much slower on large grids.
func (l *blocked) narrower(e *estimate) *estimate {
	const slower = 1.15
	c := l.choices
	if !e.streams || len(l.axes) != 2 || l.hardware.Warp == 0 || c.Depth > 0 || len(c.Threads)+len(c.Cells) > 0 {
		return nil
	}
	target, narrow := *l.Target, *l
	narrow.Target, target.choices.Threads = &target, []int{l.hardware.Warp}
	best := narrow.best(true)
	if best == nil || 2*best.extent(e.last()) > e.extent(e.last()) || best.score > slower*e.score {
		return nil
	}
	return best
}

// kinds lists whether a kernel streams, for each kind that the grid and the schedule allow.
func (l *blocked) kinds() []bool {
	return slices.DeleteFunc([]bool{true, false}, func(streams bool) bool {
		return streams && len(l.axes) == 1 || !streams && len(l.axes) >= len(spaces) ||
			len(l.axes) > 1 && l.choices.Stream != lower.Auto && streams != (l.choices.Stream == lower.On)
	})
}

// best returns the cheapest kernel of one kind, or nil. A depth that the schedule gives is lowered until
// some tile can have it.
func (l *blocked) best(streams bool) *estimate {
	var best *estimate
	// improves considers a depth, and reports whether it is among the better so far.
	improves := func(depth int, forced bool) bool {
		const near = 1.25
		p, promising := newPipeline(l.step, depth, streams), false
		for _, s := range l.shapes(p) {
			e := l.estimate(p, s, forced)
			if e == nil {
				continue
			}
			if best == nil || e.score < best.score {
				best = e
			}
			promising = promising || e.score < near*best.score
		}
		return promising
	}
	for depth := l.choices.Depth; depth > 0 && best == nil; depth-- {
		// A schedule that gives the cells gets them, even if every tile with those spills.
		if improves(depth, false); best == nil && len(l.choices.Cells) > 0 {
			improves(depth, true)
		}
	}
	if l.choices.Depth > 0 {
		return best
	}
	for _, depth := range depths {
		if !improves(depth, false) {
			break
		}
	}
	if best == nil || best.score > worthwhile {
		return nil
	}
	return best
}

// shapes lists the threads, cells and stashing for p that agree with the schedule.
func (l *blocked) shapes(p *pipeline) []shape {
	ones := offset{1, 1, 1, 1}
	shapes := []shape{{threads: ones, cells: ones}}
	vary := func(set func(*shape, int), options []int) {
		varied := make([]shape, 0, len(shapes)*len(options))
		for _, s := range shapes {
			for _, option := range options {
				set(&s, option)
				varied = append(varied, s)
			}
		}
		shapes = varied
	}
	rank := len(p.axes) - p.first()
	for i, space := range spaces[rank] {
		a, fromEnd := p.first()+i, rank-i
		if rank == 1 && p.depth == 1 { // a single step needs few registers, so its row can be as wide without vectors
			space.threads = append(slices.Clip(space.threads), 256)
		}
		vary(func(s *shape, n int) { s.threads[a] = n }, given(l.choices.Threads, fromEnd, space.threads))
		vary(func(s *shape, n int) { s.cells[a] = n }, given(l.choices.Cells, fromEnd, space.cells))
	}
	stash := []int{0}
	if l.choices.Stash != lower.Off && slices.ContainsFunc(p.values, (*value).seldomRead) {
		if stash = []int{0, 1}; l.choices.Stash == lower.On {
			stash = stash[1:]
		}
	}
	vary(func(s *shape, n int) { s.stash = n == 1 }, stash)
	return shapes
}

// given returns the number so far from the end of a schedule's list, or options if there is none.
func given(list []int, fromEnd int, options []int) []int {
	if i := len(list) - fromEnd; i >= 0 && list[i] > 0 {
		return list[i : i+1]
	}
	return options
}
