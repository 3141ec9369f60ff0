package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/forest"
	"github.com/stencilc/stencilc/schedule/store"
)

// tie is the ratio of two times below which noise may have decided between them.
const tie = 1.03

// Profile is a schedule that wins some shapes.
type Profile struct {
	Schedule string
	Won      []store.Shape
}

// Profiles returns schedules that between them win every shape, the most frequent winner first. Of schedules
// that tie for a shape, it goes to the one that wins most, so that noise does not give each shape its own.
func (d *Dataset) Profiles() (profiles []Profile) {
	for open := slices.Clone(d.Samples); len(open) > 0; {
		var order []string
		wins, credit := map[string][]*Sample{}, map[string]float64{}
		for _, sample := range open {
			best := Best(sample.Trials).Seconds()
			for _, t := range sample.Trials {
				if t.Seconds() <= tie*best && !slices.Contains(wins[t.Schedule], sample) {
					order, wins[t.Schedule] = append(order, t.Schedule), append(wins[t.Schedule], sample)
					credit[t.Schedule] += best / sample.Seconds(t.Schedule)
				}
			}
		}
		p := Profile{Schedule: slices.MaxFunc(order, func(a, b string) int { return cmp.Compare(credit[a], credit[b]) })}
		for _, sample := range wins[p.Schedule] {
			p.Won = append(p.Won, sample.Shape)
		}
		profiles = append(profiles, p)
		open = slices.DeleteFunc(open, func(s *Sample) bool { return slices.Contains(wins[p.Schedule], s) })
	}
	return profiles
}

// Candidates returns the schedules of at most so many profiles. Unless the timings are foreign, the default is the first.
func (d *Dataset) Candidates(most int) (specs []string) {
	if !d.Foreign {
		specs = append(specs, schedule.Default)
	}
	for _, p := range d.Profiles() {
		if len(specs) < most && !slices.Contains(specs, p.Schedule) {
			specs = append(specs, p.Schedule)
		}
	}
	return specs
}

// Table is the speed of each profile on each shape.
type Table struct {
	Axes     []store.Axis
	Shapes   []store.Shape
	Profiles []string
	// GFLOPS has a row for each shape. A profile that failed there, or was not timed, has 0.
	GFLOPS [][]float64
}

// Table tabulates some schedules, leaving out the shapes that none of them has been timed on.
func (d *Dataset) Table(specs []string, flops func(store.Shape) float64) *Table {
	t := &Table{Axes: d.Axes, Profiles: specs}
	for _, sample := range d.Samples {
		row, work := make([]float64, len(specs)), max(flops(sample.Shape), 1)
		for i, spec := range specs {
			row[i] = work / sample.Seconds(spec) / 1e9
		}
		if slices.Max(row) > 0 {
			t.Shapes, t.GFLOPS = append(t.Shapes, sample.Shape), append(t.GFLOPS, row)
		}
	}
	return t
}

// Winner is the fastest profile for the shape in a row.
func (t *Table) Winner(row int) int { return slices.Index(t.GFLOPS[row], slices.Max(t.GFLOPS[row])) }

// CSV writes the table with a header.
func (t *Table) CSV() ([]byte, error) {
	rows := [][]string{nil}
	for _, axis := range t.Axes {
		rows[0] = append(rows[0], axis.Name)
	}
	rows[0] = append(rows[0], t.Profiles...)
	for i, shape := range t.Shapes {
		var row []string
		for _, n := range shape {
			row = append(row, strconv.FormatInt(n, 10))
		}
		for _, speed := range t.GFLOPS[i] {
			row = append(row, strconv.FormatFloat(speed, 'g', 6, 64))
		}
		rows = append(rows, row)
	}
	return writeCSV(rows)
}

// Train returns a chooser that has learnt the whole table, which is not empty.
func (t *Table) Train() *store.Chooser {
	c := &store.Chooser{Profiles: t.Profiles, Least: slices.Clone(t.Shapes[0]), Most: slices.Clone(t.Shapes[0]), Forest: t.train(t.rows())}
	for _, shape := range t.Shapes {
		c.Volume = max(c.Volume, shape.Volume(t.Axes))
		for i, n := range shape {
			c.Least[i], c.Most[i] = min(c.Least[i], n), max(c.Most[i], n)
		}
	}
	return c
}

func (t *Table) rows() []int {
	rows := make([]int, len(t.Shapes))
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func (t *Table) train(rows []int) *forest.Forest {
	var shapes [][]int64
	var speeds [][]float64
	for _, row := range rows {
		shapes, speeds = append(shapes, t.Shapes[row]), append(speeds, t.worth(row))
	}
	return forest.Train(shapes, speeds)
}

// worth is a row's speeds as a chooser should weigh them. To fall behind the default counts several times,
// so that only a safe gain displaces it.
func (t *Table) worth(row int) []float64 {
	const regret, most = 4, 0.5 // what is added to a loss: so many times itself, up to a share of the default
	speeds, at := slices.Clone(t.GFLOPS[row]), slices.Index(t.Profiles, schedule.Default)
	if at < 0 {
		return speeds
	}
	usual := speeds[at]
	for i, speed := range speeds {
		speeds[i] = max(speed-min(regret*max(usual-speed, 0), most*usual), 0)
	}
	return speeds
}

// Score is the geometric mean, over shapes, of a way of choosing's speed as a share of the best profile's.
type Score struct {
	// Chooser and Single, the one profile that is best overall, are judged on shapes that they have not seen.
	Chooser float64 `json:"chooser"`
	Single  float64 `json:"best_single_profile"`
	// Default is 0 if the table lacks that schedule.
	Default float64 `json:"default,omitempty"`
	// Worst is not a mean but the least, over shapes, of the chooser's speed as a share of the default's.
	Worst float64 `json:"worst_over_default,omitempty"`
}

// Validate shuffles the shapes into ten parts, and judges on each what was learnt from the others.
// With only one shape there is no score.
func (t *Table) Validate(seed uint64) *Score {
	if len(t.Shapes) < 2 {
		return nil
	}
	rows, parts := rand.New(rand.NewPCG(seed, 2)).Perm(len(t.Shapes)), min(10, len(t.Shapes))
	chosen, single := make([]int, len(rows)), make([]int, len(rows))
	for part := range parts {
		from, to := part*len(rows)/parts, (part+1)*len(rows)/parts
		seen := slices.Concat(rows[:from], rows[to:])
		f, overall := t.train(seen), make([]float64, len(t.Profiles))
		for profile := range overall {
			overall[profile] = t.share(seen, func(int) int { return profile })
		}
		for _, row := range rows[from:to] {
			chosen[row], single[row] = f.Choose(t.Shapes[row]), slices.Index(overall, slices.Max(overall))
		}
	}
	score := &Score{Chooser: t.share(rows, func(row int) int { return chosen[row] }), Single: t.share(rows, func(row int) int { return single[row] })}
	if at := slices.Index(t.Profiles, schedule.Default); at >= 0 {
		score.Default, score.Worst = t.share(rows, func(int) int { return at }), 1
		for row, speeds := range t.GFLOPS {
			if speeds[at] > 0 {
				score.Worst = min(score.Worst, speeds[chosen[row]]/speeds[at])
			}
		}
	}
	return score
}

// share scores a way of choosing on some rows. A cell with no speed counts as half the slowest in its row.
func (t *Table) share(rows []int, choose func(row int) int) float64 {
	sum := 0.0
	for _, row := range rows {
		timed := slices.DeleteFunc(slices.Clone(t.GFLOPS[row]), func(speed float64) bool { return speed == 0 })
		sum += math.Log(max(t.GFLOPS[row][choose(row)], slices.Min(timed)/2) / slices.Max(timed))
	}
	return math.Exp(sum / float64(len(rows)))
}
