package cpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/lower"
)

// skew slants a time loop along one axis so that no point depends on one further along. A point of stage
// s at step k lies in the tile that holds its place plus k*perStep + stage[s].
type skew struct {
	perStep int64
	stage   []int64
}

// total is the most that any stage is moved within some steps.
func (s skew) total(steps *ir.Expr) *ir.Expr {
	return ir.Plus(ir.Mul(ir.Int(s.perStep), ir.Plus(steps, -1)), slices.Max(s.stage))
}

func (s skew) none() bool { return s.perStep == 0 && slices.Max(s.stage) == 0 }

// rotation says which storage each field's name stands for at each stage, as the loop's swaps go round.
type rotation struct {
	// period is an even number of steps after which every name is back with its storage.
	period int
	// storage is indexed by step and by stage.
	storage [][]map[*ir.Field]*ir.Field
}

func rotationOf(t *lower.TimeLoop) rotation {
	var r rotation
	current := map[*ir.Field]*ir.Field{}
	for f := range t.Written {
		current[f] = f
	}
	for home := false; !home || r.period%2 != 0; r.period++ {
		var stages []map[*ir.Field]*ir.Field
		for s := range ir.Statements(t.Repeat.Body) {
			switch s := s.(type) {
			case *ir.Sweep:
				stages = append(stages, maps.Clone(current))
			case *ir.Swap:
				current[s.A], current[s.B] = current[s.B], current[s.A]
			}
		}
		r.storage, home = append(r.storage, stages), true
		for name, storage := range current {
			home = home && name == storage
		}
	}
	return r
}

// link says that stage to, steps later, may meet stage from in a cell that one of them writes. The earlier
// point's place is then at most ahead beyond the later one's, and at most behind before it.
type link struct {
	from, to, steps int
	ahead, behind   int64
}

// links lists the dependences of t along axis g, up to one period apart. Those further apart are weaker.
func links(t *lower.TimeLoop, r rotation, g int) []link {
	var all []link
	for steps := 0; steps <= r.period; steps++ {
		for from, early := range t.Stages {
			for to, late := range t.Stages {
				if steps == 0 && to <= from {
					continue
				}
				l, found := link{from: from, to: to, steps: steps}, false
				for _, a := range early.Touches {
					if _, onGrid := t.Axes[g].Of[a.Field]; !onGrid {
						continue
					}
					for _, b := range late.Touches {
						if !a.Write && !b.Write || r.storage[0][from][a.Field] != r.storage[steps%r.period][to][b.Field] {
							continue
						}
						ahead, behind := b.Hi[g]-a.Lo[g], a.Hi[g]-b.Lo[g]
						if found {
							ahead, behind = max(ahead, l.ahead), max(behind, l.behind)
						}
						l.ahead, l.behind, found = ahead, behind, true
					}
				}
				if found {
					all = append(all, l)
				}
			}
		}
	}
	return all
}

// skewFor returns the least slant that respects links. On a periodic axis each stage also starts that much
// further round, so it must stay clear of what lies behind it too.
func skewFor(links []link, stages int, periodic bool) skew {
	for s := (skew{}); ; s.perStep++ {
		s.stage = make([]int64, stages)
		for range stages + 1 {
			settled := true
			for _, l := range links {
				distance := l.ahead
				if periodic {
					distance = max(distance, l.behind)
				}
				if least := s.stage[l.from] + distance - int64(l.steps)*s.perStep; s.stage[l.to] < least {
					s.stage[l.to], settled = least, false
				}
			}
			if settled {
				return s
			}
		}
	}
}
