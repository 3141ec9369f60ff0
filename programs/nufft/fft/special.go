package fft

import (
	"maps"
	"math/bits"
	"strconv"

	"github.com/stencilc/stencilc"
)

const (
	// lineBytes is how much of each row a pass takes: two vectors on a CPU, and one transaction on a GPU.
	lineBytes = 128
	// cacheRoom bounds the local fields of a pass on a CPU, and sharedRoom is what lets a GPU overlap a few passes.
	cacheRoom, sharedRoom = 2 << 20, 72 << 10
)

// special is the way to transform a layout with kernels that are compiled for its lengths.
type special struct {
	layout
	stages [maxAxes]stages
	// cellBytes is the size of a complex number, and gpu whether passes are work-groups.
	cellBytes int
	gpu       bool
	// room is the most bytes that the local fields of a pass may take.
	room int
}

// specialFor returns nil if some axis has no stages, or if its lines would not fit the device.
func specialFor(l layout, device stencilc.DeviceInfo, cellBytes int) *special {
	s := &special{layout: l, cellBytes: cellBytes, gpu: device.Target == stencilc.CUDA || device.Target == stencilc.OpenCL, room: cacheRoom}
	if s.gpu {
		s.room = device.Hardware.SharedBytes * 3 / 4 // the compiler pads them
	}
	for i, a := range l.axes {
		var ok bool
		if s.stages[i], ok = stagesFor(a, s.gpu); !ok || s.lines(i) == 0 {
			return nil
		}
	}
	return s
}

// lines is how many lines of an axis a pass takes at most: a power of two, or zero if not even one fits.
func (s *special) lines(axis int) int {
	bytes := s.axes[axis].Cells * s.cellBytes
	if axis == maxAxes-1 {
		bytes += s.stages[axis].live * s.stages[axis].part() * s.cellBytes
	}
	lines := lineBytes / s.cellBytes
	for lines*bytes > s.room || s.gpu && lines*s.cellBytes > lineBytes/4 && lines*bytes > sharedRoom {
		lines /= 2
	}
	return lines
}

// group is how many of n neighbouring lanes or columns a pass takes, at most so many. A CPU wants whole vectors.
func (s *special) group(n, most int) int {
	if s.gpu {
		return min(powerOfTwo(n), most)
	}
	return min(n&-n, most)
}

// tile spreads the lines of a pass over a group of lanes, and then over some of n rows.
func (s *special) tile(axis, n int) (rows, group int) {
	group = s.group(s.lanes, s.lines(axis))
	return min(s.lines(axis)/group, powerOfTwo(n)), group
}

// powerOfTwo is the least that is no less than n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// specialSteps lists the steps of the forward transform, each of which is one pass.
func (t *Transform[T]) specialSteps() []step {
	steps := []step{{t.rowPass()}}
	for axis := maxAxes - 2; axis >= 0; axis-- {
		if !t.axes[axis].trivial() {
			steps = append(steps, step{t.columnPass(axis)})
		}
	}
	return steps
}

func (t *Transform[T]) rowPass() pass {
	s := t.special
	const axis = maxAxes - 1
	rows, group := s.tile(axis, s.axes[axis-1].Modes)
	consts := s.stages[axis].consts(rows, group)
	consts["Lanes"], consts["Staged"] = strconv.Itoa(s.lanes), strconv.FormatBool(!s.gpu && group == s.lanes && group*s.cellBytes < lineBytes/2)
	p := pass{program: program{"rows.stencil", "rows", consts}, image: s.image(), grid: s.grid(), args: t.stageArgs(axis), directed: true}
	maps.Copy(p.args, stencilc.Args{"Z0": s.start(0), "Y0": s.start(1)})
	return p
}

func (t *Transform[T]) columnPass(axis int) pass {
	s := t.special
	view, before := s.along(axis)
	columns := view[len(view)-1]
	group := s.group(columns, s.lines(axis))
	consts := s.stages[axis].consts(1, group)
	consts["Whole"] = strconv.FormatBool(columns%group == 0)
	p := pass{program: program{"columns.stencil", "columns", consts}, grid: append(view[:1], view[2:]...), args: t.stageArgs(axis), directed: true}
	maps.Copy(p.args, stencilc.Args{"Z0": 0, "Z": before[1].Modes, "modes": s.axes[axis].Modes})
	if axis > 0 {
		p.args["Z0"] = s.start(axis - 1)
	}
	return p
}

// filterPass takes the place of the last forward pass and the first adjoint one, which are along the given axis.
func (t *Transform[T]) filterPass(axis int) pass {
	s := t.special
	between, last := Axis{Cells: 1, Pitch: 1}, s.axes[maxAxes-1]
	if axis == 0 {
		between = s.axes[1]
	}
	rows, group := s.tile(axis, last.Cells)
	consts := s.stages[axis].consts(rows, group)
	consts["Lanes"], consts["Whole"] = strconv.Itoa(s.lanes), strconv.FormatBool(last.Cells%rows == 0)
	return pass{
		program: program{"filter.stencil", "filter", consts}, args: t.stageArgs(axis),
		grid:    []int{s.chunks, s.axes[axis].Pitch, between.Pitch, last.Pitch, s.lanes},
		weights: []int{s.axes[axis].Cells, between.Cells, last.Cells},
	}.with("modes", s.axes[axis].Modes)
}

// start is where the modes of an axis lie in the grid until it is transformed.
func (s *special) start(axis int) int { return s.stages[axis].start }

func (t *Transform[T]) stageArgs(axis int) stencilc.Args {
	a, st := t.axes[axis], t.special.stages[axis]
	scale := make([]float64, st.live*st.part())
	copy(scale[st.start:], a.Scale)
	return stencilc.Args{"roots": t.complexes(roots(a.Cells)), "scale": t.reals(scale), "start": st.start, "Ghost": a.Ghost}
}
