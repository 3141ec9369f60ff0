package workload

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/model/traffic"
)

// Rows is what a CPU does around the hot loop of a sweep.
type Rows struct {
	// Count is how often one run of the sweep enters the hot loop.
	Count float64
	// Padding is the points that the loop computes for each that is wanted: the vectors at the ends of a row are partly empty.
	Padding float64
	// Instructions is the scalar work for each entry: bounds, and the cells at which boundary rules apply.
	Instructions float64
}

const (
	// callInstructions is the cost of calling a worker: passing its arguments, and saving registers.
	callInstructions = 24
	// divisionInstructions is what an integer division is worth.
	divisionInstructions = 20
)

// Rows describes the loops around the hot one. A sweep that has none is one row.
func (s *Sweep) Rows() Rows {
	hot, last := s.Code.HotLoop(), len(s.shape.outer)-1
	if hot == nil || len(s.Ranges) == 0 {
		return Rows{Count: s.Starts, Padding: 1}
	}
	length := s.Nest.Loops[last].Count
	if s.Tile != nil {
		length /= math.Ceil(length / s.Tile[last])
	}
	span := max(s.middle.number(hot.Step, 1)/float64(s.spans[s.Ranges[len(s.Ranges)-1].Index].step), 1)
	r := Rows{
		Count:   s.Points / length * span / float64(s.Code.Points),
		Padding: s.passes(last, length, span) * span / length,
	}
	c := skeleton{hot: hot, sizes: map[loop.Stmt]float64{}}
	if c.block(s.middle.scope.at(s.middle.env), s.Code.Func.Body, 1); c.entries > 0 {
		r.Instructions = c.instructions / c.entries
	}
	return r
}

// Prologue is the instructions with which a GPU thread finds its points, before it comes to the hot code.
func (s *Sweep) Prologue() float64 {
	c := skeleton{sizes: map[loop.Stmt]float64{}}
	var before func(body []loop.Stmt) (float64, bool)
	before = func(body []loop.Stmt) (instructions float64, found bool) {
		for _, stmt := range body {
			if slices.Contains(s.Code.Hot, stmt) {
				return instructions, true
			}
			instructions += c.size(stmt)
			for _, block := range loop.Blocks(stmt) {
				if inside, found := before(*block); found {
					return instructions + inside, true
				}
			}
		}
		return 0, false
	}
	instructions, _ := before(s.Code.Func.Body)
	return instructions
}

// Ragged is the most points that a GPU thread takes one after the other, because its block of them
// overhangs the end of the sweep's ranges. It is 0 if the blocks fit.
func (s *Sweep) Ragged() float64 {
	worst := 0.0
	for stmt := range loop.Statements(s.Code.Func.Body) {
		f, ok := stmt.(*loop.For)
		if !ok || f.Unroll != 1 {
			continue
		}
		// Such a loop starts at the thread's own index, and in the middle of a range is as long as the block.
		for l, r := range s.shape.outer {
			if span := s.middle.span(rangeOf(f)); span.count > 1 && ir.Uses(f.Lo, r.Index) {
				rest := math.Mod(s.Nest.Loops[l].Count, span.count*float64(span.step))
				worst = max(worst, min(math.Ceil(rest/float64(span.step)), span.count-1)*float64(s.Code.Points)/span.count)
			}
		}
	}
	return worst
}

// passes is the average number of spans that cover a row, if they are aligned to the vectors of the first store.
func (s *Sweep) passes(along int, length, span float64) float64 {
	var store traffic.Access
	for _, a := range s.Nest.Accesses {
		if a.Write && store.Cell == 0 {
			store = a
		}
	}
	if span == 1 || store.Cell == 0 || store.Strides[along] != store.Cell {
		return math.Ceil(length / span)
	}
	// Rows start at every multiple of gap cells past the first one's place in a vector.
	lanes := int64(min(span, maxVectorBytes/store.Cell))
	gap := lanes
	for _, stride := range store.Strides[:along] {
		for int64(stride/store.Cell)%gap != 0 {
			gap /= 2
		}
	}
	sum := 0.0
	for start := int64(store.Offset/store.Cell) & (gap - 1); start < lanes; start += gap {
		sum += math.Ceil((float64(start) + length) / span)
	}
	return sum * float64(gap) / float64(lanes)
}

const maxVectorBytes = 64

// skeleton counts the instructions of a worker outside its hot loop. It follows the first, a middle and
// the last pass of each loop, since those at the ends are the ones that differ.
type skeleton struct {
	hot                   *loop.For
	instructions, entries float64
	sizes                 map[loop.Stmt]float64
}

func (c *skeleton) block(p *point, body []loop.Stmt, weight float64) {
	for _, s := range body {
		c.instructions += weight * c.size(s)
		switch s := s.(type) {
		case *loop.Define:
			if s.Var.Type == ir.I64 || s.Var.Type == ir.Bool {
				p.fixed[s.Var] = p.eval(s.Value).Int
			}
		case *loop.Assign:
			p.fixed[s.Var] = p.eval(s.Value).Int
		case *loop.If:
			if p.eval(s.Cond).Int != 0 {
				c.block(p, s.Then, weight)
			} else {
				c.block(p, s.Else, weight)
			}
		case *loop.For:
			c.loop(p, s, weight)
		case *loop.Call:
			callee := p.scope.at(p.env)
			for i, param := range s.Func.Params {
				if param.Type == ir.I64 && param.Role != ir.Pointer {
					callee.fixed[param] = p.eval(s.Args[i]).Int
				}
			}
			c.instructions += weight * callInstructions
			c.block(callee, s.Func.Body, weight)
		}
	}
}

func (c *skeleton) loop(p *point, f *loop.For, weight float64) {
	span := p.span(rangeOf(f))
	switch {
	case span.count == 0:
	case f == c.hot || vectorised(f):
		// The loop of a narrower worker, for the rows that fill no block, is priced as the hot one is.
		c.entries += weight
	case span.count > 2 && loops(f.Body):
		for i, share := range []float64{1, span.count - 2, 1} {
			p.fixed[f.Var] = span.at([]int64{0, span.middle(), int64(span.count) - 1}[i])
			c.block(p, f.Body, weight*share)
		}
	default:
		p.fixed[f.Var] = span.lo
		c.block(p, f.Body, weight*span.count)
	}
}

// vectorised reports whether f steps through points a vector at a time.
func vectorised(f *loop.For) bool {
	return f.Var.Role == ir.Index && f.Step != nil && !loops(f.Body)
}

func loops(body []loop.Stmt) bool {
	for s := range loop.Statements(body) {
		if _, ok := s.(*loop.For); ok {
			return true
		}
	}
	return false
}

// size is the number of operations in s itself. A boundary rule takes a comparison and a branch more.
func (c *skeleton) size(s loop.Stmt) float64 {
	size, known := c.sizes[s]
	if known {
		return size
	}
	if _, isDefine := s.(*loop.Define); !isDefine {
		size = 1
	}
	for e := range ir.Walk(loop.ExprsOf(s)...) {
		switch {
		case (e.Op == ir.OpDiv || e.Op == ir.OpMod) && e.Args[1].Op != ir.OpConst:
			size += divisionInstructions
		case e.Op.IsRule():
			size += 3
		case len(e.Args) > 0:
			size++
		}
	}
	c.sizes[s] = size
	return size
}
