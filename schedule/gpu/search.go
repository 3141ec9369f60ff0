package gpu

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stencilc/stencilc/schedule/lower"
)

// depths lists the steps in a launch that the model considers.
var depths = []int{2, 3, 4, 6, 8, 12, 16}

// space lists the numbers of threads and of cells that the model considers along one axis of a tile.
type space struct{ threads, cells []int }

// spaces holds those for the tile's last axes, by how many axes it has.
var spaces = [...][]space{
	1: {{[]int{32, 128, 256}, []int{1, 2, 4, 8}}},
	2: {{[]int{8, 12, 16, 24, 32}, []int{1, 2, 3, 4, 6, 8}}, {[]int{16, 32}, []int{1, 2, 4}}},
	3: {{[]int{4, 8}, []int{2, 4}}, {[]int{4, 8}, []int{2, 4}}, {[]int{8, 16}, []int{1, 2}}},
}

// search returns the best kernel that streams, for large grids, and the best that does not, for small
// ones. It leaves out one that does not pay, unless the schedule asks for it.
func (t *Target) search(s *step) ([]*estimate, error) {
	var found []*estimate
	work := workOf(s)
	for _, streams := range []bool{true, false} {
		switch {
		case streams && len(s.axes) == 1, !streams && len(s.axes) >= len(spaces):
		case len(s.axes) > 1 && t.choices.Stream != lower.Auto && streams != (t.choices.Stream == lower.On):
		case t.choices.Depth > 0 && len(found) > 0:
		default:
			if best := t.best(s, work, streams); best != nil {
				found = append(found, best)
			}
		}
	}
	if len(found) == 0 && t.choices.Depth > 0 {
		return nil, errors.New("the schedule's tile is too small for its halo, or too large for the device")
	}
	if len(found) == 0 {
		return nil, errors.New("no tile that fits in the registers would be quicker than one step at a time")
	}
	return found, nil
}

// best returns the cheapest kernel of one kind, or nil. A depth that the schedule gives is lowered until
// some tile can have it.
func (t *Target) best(s *step, work *work, streams bool) *estimate {
	var best *estimate
	consider := func(depth int) {
		p := newPipeline(s, depth, streams)
		for _, shape := range t.shapes(p) {
			if e := t.estimate(p, shape, work); e != nil && (best == nil || e.score < best.score) {
				best = e
			}
		}
	}
	for depth := t.choices.Depth; depth > 0 && best == nil; depth-- {
		consider(depth)
	}
	if t.choices.Depth > 0 {
		return best
	}
	for _, depth := range depths {
		consider(depth)
	}
	if best == nil || !best.pays {
		return nil
	}
	return best
}

// shapes lists the shapes for p that agree with the schedule.
func (t *Target) shapes(p *pipeline) []shape {
	c := t.choices
	ones := offset{1, 1, 1, 1}
	shapes := []shape{{threads: ones, cells: ones, unroll: 1, peel: c.Peel == lower.On}}
	vary := func(set func(*shape, int), options ...int) {
		var varied []shape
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
		vary(func(s *shape, n int) { s.threads[a] = n }, given(c.Threads, fromEnd, space.threads)...)
		vary(func(s *shape, n int) { s.cells[a] = n }, given(c.Cells, fromEnd, space.cells)...)
	}
	if p.streams {
		vary(func(s *shape, stash int) {
			s.evict = c.Evict == lower.On
			s.stash, s.staged, s.peel, s.unroll = stash == 1, c.Staged, c.Peel != lower.Off, cmp.Or(c.Unroll, 2)
			if s.double = c.Double != lower.Off; t.hardware.Warp > 0 && c.Ahead > 1 {
				s.ahead = c.Ahead
			}
		}, [...][]int{lower.Auto: {0, 1}, lower.On: {1}, lower.Off: {0}}[c.Stash]...)
	}
	return shapes
}

// given returns the number so far from the end of a schedule's list, or options if there is none.
func given(list []int, fromEnd int, options []int) []int {
	if i := len(list) - fromEnd; i >= 0 && list[i] > 0 {
		return slices.Clip(list[i : i+1])
	}
	return options
}
