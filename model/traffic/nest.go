// Package traffic predicts how much data a loop nest moves between the levels of a memory hierarchy.
//
// It works on numbers alone: a [Nest] is loop counts and strides. [Nest.Layers] and [Nest.Reuse] analyse
// one, and [Simulate] runs it through set-associative caches. Counts and sizes are float64, so that no
// problem is too large to describe and a subscript may advance by half a cell.
package traffic

import (
	"math"
	"slices"
)

// Nest is a rectangular loop nest and the memory that it touches.
type Nest struct {
	// Loops are listed outermost first. There is at least one, and no count is below one.
	Loops    []Loop
	Arrays   []Array
	Accesses []Access
	// WorkingSet is the number of bytes that the program touches between two runs of the nest.
	WorkingSet float64
	// Bypass says that stores go to memory without passing through the caches. Overwrites says
	// that they stay in the caches, but that their lines are not fetched first, as on a GPU.
	Bypass, Overwrites bool
	Blocking
}

// Blocking is how a nest shares a pass over memory with its other runs, or with other nests.
type Blocking struct {
	// Depth is how many runs share one pass over memory. It is 0 or 1 if the nest is not blocked.
	Depth float64
	// Window is the bytes that a tile touches in one step. At each step it moves on, and finds the
	// share Drift of its data only in a cache that holds Trail bytes: all that its steps touch together.
	Window, Drift, Trail float64
}

// Loop is one loop of a nest.
type Loop struct {
	Name  string
	Count float64
}

// Array is a contiguous block of memory.
type Array struct {
	Name  string
	Bytes float64
	// Fetched says that a nest which shares this one's pass over memory has brought the array into the
	// window of their [Blocking], and Dirtied that such a nest pays for writing it back.
	Fetched, Dirtied bool
}

// Access is a load or a store that each iteration makes. All its quantities are in bytes.
type Access struct {
	// Array is a place in [Nest.Arrays].
	Array int
	Cell  float64
	// Offset is where the first iteration's cell lies in the array, and Strides how far each loop moves it.
	Offset  float64
	Strides []float64
	// Lead is the first iteration's subscript along the axis that the outermost loop walks.
	Lead float64
	// Jumps is the number of outer loops whose steps may land anywhere, because a subscript is read from memory.
	Jumps int
	Write bool
}

// Flow is the data that arrives at a level from the core's side, in bytes per iteration.
type Flow struct{ Loads, Stores float64 }

// Iterations is the number of iterations in one run of n.
func (n *Nest) Iterations() float64 { return n.period(-1) }

// period is the number of iterations from one step of a loop to its next.
func (n *Nest) period(loop int) float64 {
	period := 1.0
	for _, l := range n.Loops[loop+1:] {
		period *= l.Count
	}
	return period
}

// Inner is how far a moves from one iteration to the next.
func (a Access) Inner() float64 { return math.Abs(a.Strides[len(a.Strides)-1]) }

// fixed reports whether a always touches the same cell, which then stays in a register.
func (a Access) fixed() bool {
	return a.Jumps == 0 && !slices.ContainsFunc(a.Strides, func(s float64) bool { return s != 0 })
}

// Tiled returns n cut into tiles of at most the given extents, one for each of its first loops.
// The loops over the tiles come first in the result.
func (n *Nest) Tiled(tile []float64) *Nest {
	tiled := *n
	tiled.Loops, tiled.Accesses = slices.Clone(n.Loops), slices.Clone(n.Accesses)
	added := 0
	for l, extent := range tile[:min(len(tile), len(n.Loops))] {
		tiles := math.Ceil(n.Loops[l].Count / max(extent, 1))
		if tiles <= 1 {
			continue
		}
		even := n.Loops[l].Count / tiles
		tiled.Loops[added+l].Count = even
		tiled.Loops = slices.Insert(tiled.Loops, added, Loop{"tiles of " + n.Loops[l].Name, tiles})
		for i, a := range tiled.Accesses {
			tiled.Accesses[i].Strides = slices.Insert(slices.Clone(a.Strides), added, even*n.Accesses[i].Strides[l])
			if a.Jumps > 0 {
				tiled.Accesses[i].Jumps++
			}
		}
		added++
	}
	return &tiled
}

// Jammed returns n with blocks of its first loops, of the given extents, innermost: the points of a block
// go through the other loops together, as those of a vector or a work-group go through a reduction.
func (n *Nest) Jammed(block []float64) *Nest {
	jammed := *n
	jammed.Loops, jammed.Accesses = slices.Clone(n.Loops), slices.Clone(n.Accesses)
	for l, extent := range block {
		if extent = min(extent, n.Loops[l].Count); extent <= 1 {
			continue
		}
		jammed.Loops[l].Count /= extent
		jammed.Loops = append(jammed.Loops, Loop{"block of " + n.Loops[l].Name, extent})
		for i, a := range jammed.Accesses {
			strides := append(slices.Clone(a.Strides), a.Strides[l])
			strides[l] *= extent
			jammed.Accesses[i].Strides = strides
		}
	}
	return &jammed
}

// Part returns the nest of one tile of the given extents, as if nothing came before it.
func (n *Nest) Part(tile []float64) *Nest {
	part := *n
	part.Loops, part.Blocking = slices.Clone(n.Loops), Blocking{}
	for l, extent := range tile {
		part.Loops[l].Count = extent
	}
	return &part
}

// Alone returns n as it would be if it shared its pass over memory with nothing.
func (n *Nest) Alone() *Nest {
	alone := *n
	alone.Blocking, alone.Arrays = Blocking{}, nil
	for _, a := range n.Arrays {
		alone.Arrays = append(alone.Arrays, Array{Name: a.Name, Bytes: a.Bytes})
	}
	return &alone
}

// Covers reports whether one run touches most lines of an array, and whether it writes to most.
func (n *Nest) Covers(array int) (touches, writes bool) {
	const line, most = 64, 0.75
	only := n.Alone()
	only.Bypass, only.Overwrites = false, false
	only.Accesses = slices.DeleteFunc(slices.Clone(n.Accesses), func(a Access) bool { return a.Array != array })
	flow, enough := only.Reuse(line).Fresh(), most*n.Arrays[array].Bytes/n.Iterations()
	return flow.Loads >= enough, flow.Stores >= enough
}

// streams groups the accesses that move together through one array. Each group is sorted by offset.
// Accesses that never move are left out, as are stores that bypass the caches.
func (n *Nest) streams() [][]Access {
	var groups [][]Access
	for _, a := range n.Accesses {
		if a.fixed() || a.Write && n.Bypass {
			continue
		}
		i := slices.IndexFunc(groups, func(g []Access) bool {
			return g[0].Array == a.Array && g[0].Jumps == a.Jumps && slices.Equal(g[0].Strides, a.Strides)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		at, _ := slices.BinarySearchFunc(groups[i], a.Offset, func(b Access, offset float64) int {
			return int(math.Copysign(1, b.Offset-offset))
		})
		groups[i] = slices.Insert(groups[i], at, a)
	}
	return groups
}

// bypassed is the bytes that each iteration stores past the caches.
func (n *Nest) bypassed() float64 {
	bytes := 0.0
	for _, a := range n.Accesses {
		if a.Write && n.Bypass {
			bytes += a.Cell
		}
	}
	return bytes
}

// Distinct is the number of bytes in the distinct cells that the first few iterations read, plus those that they write.
func (n *Nest) Distinct(iterations int) float64 {
	type cell struct {
		array  int
		offset float64
		write  bool
	}
	seen, bytes := map[cell]bool{}, 0.0
	for at := newCursor(n); iterations > 0; iterations-- {
		for i, a := range n.Accesses {
			if c := (cell{a.Array, at.offset(i), a.Write}); !a.fixed() && !seen[c] {
				seen[c] = true
				bytes += a.Cell
			}
		}
		at.advance(1)
	}
	return bytes
}
