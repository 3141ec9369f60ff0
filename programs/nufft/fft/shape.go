package fft

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// Axis is one axis of an image and of its grid.
type Axis struct {
	// Modes is the image's extent, and Cells the length of the transform, which is no less.
	Modes, Cells int
	// Ghost is the number of further cells in the grid, which continue the axis periodically.
	Ghost int
	// Pitch is the grid's extent, if that is more than Cells plus Ghost. The cells beyond those mean nothing, and may change.
	Pitch int
	// Scale, if set, has a factor for each mode.
	Scale []float64
}

func (a Axis) pitch() int { return cmp.Or(a.Pitch, a.Cells+a.Ghost) }

// trivial reports whether transforming the axis changes nothing.
func (a Axis) trivial() bool { return a.Pitch == 1 && a.Scale[0] == 1 }

// Shape describes an image, which has its coils first, and a grid, which holds some of them.
type Shape struct {
	// Axes has one to three entries.
	Axes []Axis
	// Coils is the number that the image has. The grid holds Chunks times Lanes of them: the chunk is
	// its first axis, and the lane its last. Each of the three is 1 if it is left out.
	Coils, Chunks, Lanes int
}

// Grid gives the extents of the grid.
func (s Shape) Grid() []int {
	extents := []int{max(s.Chunks, 1)}
	for _, a := range s.Axes {
		extents = append(extents, a.pitch())
	}
	return append(extents, max(s.Lanes, 1))
}

const maxAxes = 3

func (s Shape) check() error {
	if len(s.Axes) < 1 || len(s.Axes) > maxAxes {
		return fmt.Errorf("a transform has 1 to %d axes, not %d", maxAxes, len(s.Axes))
	}
	if min(s.Coils, s.Chunks, s.Lanes) < 0 {
		return fmt.Errorf("%d coils in %d chunks of %d lanes: none of these may be negative", s.Coils, s.Chunks, s.Lanes)
	}
	for i, a := range s.Axes {
		switch {
		case a.Modes < 1 || a.Cells < a.Modes:
			return fmt.Errorf("axis %d has %d modes in %d cells, but needs at least one mode, and a cell for each", i, a.Modes, a.Cells)
		case a.Ghost < 0 || a.pitch() < a.Cells+a.Ghost:
			return fmt.Errorf("axis %d cannot hold %d cells and %d ghosts in a pitch of %d", i, a.Cells, a.Ghost, a.pitch())
		case a.Scale != nil && len(a.Scale) != a.Modes:
			return fmt.Errorf("axis %d has %d modes, but %d factors to scale them", i, a.Modes, len(a.Scale))
		}
	}
	return nil
}

// fits refuses a grid that is beyond a device's memory, which is 0 if unknown, before any table is made for it.
func (s Shape) fits(memory int64, cellBytes int) error {
	const anyMemory = 1 << 44
	bytes := float64(cellBytes)
	for _, n := range s.Grid() {
		bytes *= float64(n)
	}
	if bytes > float64(cmp.Or(memory, anyMemory)) {
		return fmt.Errorf("%w: a grid of shape %v takes %.3g bytes", stencilc.ErrOutOfMemory, s.Grid(), bytes)
	}
	return nil
}

// layout is a shape with nothing left out, and with leading axes of one cell up to [maxAxes].
type layout struct {
	axes                 [maxAxes]Axis
	coils, chunks, lanes int
}

func (s Shape) layout() layout {
	l := layout{coils: max(s.Coils, 1), chunks: max(s.Chunks, 1), lanes: max(s.Lanes, 1)}
	for i, a := range append(slices.Repeat([]Axis{{Modes: 1, Cells: 1}}, maxAxes-len(s.Axes)), s.Axes...) {
		a.Pitch = a.pitch()
		if a.Scale == nil {
			a.Scale = slices.Repeat([]float64{1}, a.Modes)
		}
		l.axes[i] = a
	}
	return l
}

func (l layout) image() []int {
	return []int{l.coils, l.axes[0].Modes, l.axes[1].Modes, l.axes[2].Modes}
}

func (l layout) grid() []int {
	return []int{l.chunks, l.axes[0].Pitch, l.axes[1].Pitch, l.axes[2].Pitch, l.lanes}
}

// isLarge reports whether the layout is worth kernels that are compiled for its lengths.
func (l layout) isLarge() bool {
	const modes, cells = 1 << 10, 1 << 15
	return arith.Product(l.image()[1:]) >= modes || arith.Product(l.grid()) >= cells
}

func (l layout) weights() []int { return []int{l.axes[0].Cells, l.axes[1].Cells, l.axes[2].Cells} }

// along views the grid with an axis in the fourth place and all that follow it as the fifth. It also gives the
// two axes before it, of which a pass along it sees only the modes.
func (l layout) along(axis int) (view []int, before [2]Axis) {
	before = [2]Axis{{Modes: 1, Pitch: 1}, {Modes: 1, Pitch: 1}}
	copy(before[len(before)-axis:], l.axes[:axis])
	inner := l.lanes
	for _, a := range l.axes[axis+1:] {
		inner *= a.Pitch
	}
	return []int{l.chunks, before[0].Pitch, before[1].Pitch, l.axes[axis].Pitch, inner}, before
}

// Pitches returns the least extents of a grid that suit a CPU, if the lanes of a cell take so many bytes. A row is
// then an odd number of the pieces that a pass takes, so that those of a column spread over the sets of the caches.
func Pitches(extents []int, cellBytes int) []int {
	pitches, last := slices.Clone(extents), len(extents)-1
	if step := lineBytes / min(cellBytes&-cellBytes, lineBytes); last > 0 {
		pitches[last] = (arith.CeilDiv(pitches[last], step) | 1) * step
	}
	if last > 1 {
		pitches[1] |= 1
	}
	return pitches
}
