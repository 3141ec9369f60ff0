package fft

import (
	"math"
	"strconv"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

const (
	// leastSplit is the length from which a lone axis is transformed as a matrix. See split.stencil.
	leastSplit = 1 << 13
	// splitTile is the side of the tiles in which the matrix is transposed.
	splitTile = 16
)

// split returns the transforms down the columns of the two matrices, or nil if the shape is not one long line.
func (t *Transform[T]) split() (wide, tall *Transform[T]) {
	line := t.axes[maxAxes-1]
	if !t.axes[0].trivial() || !t.axes[1].trivial() || line.Cells < leastSplit || line.Ghost > line.Cells {
		return nil, nil
	}
	for height := int(math.Sqrt(float64(line.Cells))); height > 1; height-- {
		if line.Cells%height != 0 {
			continue
		}
		// Mode n of the line, counted from the centre, is in row round(n / width) from the middle one.
		width := line.Cells / height
		rows := 2*((line.Modes/2+width/2)/width) + 1
		wide, tall = t.matrix(rows, height, width), t.matrix(width, width, height)
		if rows <= height && wide.special != nil && tall.special != nil {
			return wide, tall
		}
	}
	return nil, nil
}

// matrix returns a transform of which only the pass down the columns is used.
func (t *Transform[T]) matrix(modes, height, width int) *Transform[T] {
	pitch := func(n int) int { return (arith.CeilDiv(n, splitTile) | 1) * splitTile }
	axes := []Axis{{Modes: modes, Cells: height, Pitch: pitch(height)}, {Modes: 1, Cells: 1, Pitch: pitch(width)}}
	l := Shape{Axes: axes, Chunks: t.chunks, Lanes: t.lanes}.layout()
	return &Transform[T]{layout: l, tables: t.tables, special: specialFor(l, t.tables.device.Info(), precision.CellBytes[T]())}
}

func (t *Transform[T]) splitSteps(wide, tall *Transform[T]) []step {
	line, down, across := t.axes[maxAxes-1], wide.axes[1], tall.axes[1]
	consts := map[string]string{"K1": strconv.Itoa(down.Cells), "K2": strconv.Itoa(across.Cells), "Lanes": strconv.Itoa(t.lanes), "Tile": strconv.Itoa(splitTile)}
	move := func(kernel string, args stencilc.Args) pass {
		return pass{program: program{"split.stencil", kernel, consts}, args: args, directed: true}
	}
	firstColumns, first := wide.ownColumns()
	secondColumns, second := tall.ownColumns()
	top := wide.special.start(1)
	modes := move("modes", stencilc.Args{
		"wide": first, "scale": t.reals(line.Scale), "A": top + down.Modes, "start": (top+down.Modes/2)*across.Cells + across.Cells/2 - line.Modes/2,
	})
	twiddles := reshape(t.tables, t.complexes(splitTwiddles(down, across)), down.Pitch, across.Pitch)
	cells := move("cells", stencilc.Args{"tall": second, "Ghost": line.Ghost})
	modes.image, cells.grid = []int{t.coils, line.Modes}, []int{t.chunks, line.Pitch, t.lanes}
	return []step{{modes}, {firstColumns}, {move("turn", stencilc.Args{"wide": first, "tall": second, "twiddles": twiddles})}, {secondColumns}, {cells}}
}

// ownColumns returns a new matrix, and the pass down its columns.
func (t *Transform[T]) ownColumns() (pass, *stencilc.Buffer[T]) {
	p, matrix := t.columnPass(1), upload[T](t.tables, nil, t.chunks, t.axes[1].Pitch, t.axes[2].Pitch, t.lanes)
	p.args["grid"], p.grid = reshape(t.tables, matrix, p.grid...), nil
	return p, matrix
}

// splitTwiddles has a factor for each cell of the wide matrix, whose columns are counted from the middle one.
func splitTwiddles(down, across Axis) []complex128 {
	length := down.Cells * across.Cells
	coarse, fine := roots(down.Cells), make([]complex128, across.Cells)
	for i := range fine {
		fine[i] = root(i, length)
	}
	twiddles := make([]complex128, down.Pitch*across.Pitch)
	for k := range down.Cells {
		for n := range across.Cells {
			turn := k * (n - across.Cells/2)
			if turn < 0 {
				turn += length
			}
			twiddles[k*across.Pitch+n] = coarse[turn/across.Cells] * fine[turn%across.Cells]
		}
	}
	return twiddles
}
