package search

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// bowl is a made-up kernel: it likes one size along each of four axes and one product of two, a switch
// moves those, and a corner of it fails.
func bowl(seed uint64) (*Space, func(Point) float64) {
	r, space := rand.New(rand.NewPCG(seed, 7)), &Space{}
	var liked [2][4]float64
	for i := range 4 {
		space.Params = append(space.Params, Param{Values: []float64{1, 2, 4, 8, 16, 32, 64, 128}})
		liked[0][i], liked[1][i] = 6*r.Float64(), 6*r.Float64()
	}
	space.Params = append(space.Params, Param{Values: []float64{0, 1}}, Param{Values: make([]float64, 3), Unordered: true})
	space.Allows = func(p Point) bool { return p[0]+p[1] <= 11 }
	return space, func(p Point) float64 {
		if p[2] == 7 && p[3] > 4 {
			return math.Inf(1)
		}
		seconds := (1 + 0.15*float64(p[4])) * (1 + 0.1*float64(p[5])) * (1 + 0.03*math.Abs(float64(p[0]+p[1])-6))
		for i, best := range liked[p[4]] {
			seconds *= 1 + 0.04*math.Pow(float64(p[i])-best, 2)
		}
		return seconds
	}
}

func everyPoint(s *Space) []Point {
	points := []Point{""}
	for _, param := range s.Params {
		var longer []Point
		for _, p := range points {
			for value := range param.Values {
				longer = append(longer, p+Point([]byte{byte(value)}))
			}
		}
		points = longer
	}
	return slices.DeleteFunc(points, func(p Point) bool { return !s.Holds(p) })
}

// run returns the best time within a budget, and checks that the points are allowed and distinct.
func run(t *testing.T, s *Search, seconds func(Point) float64, budget, batch int) float64 {
	best, seen := math.Inf(1), map[Point]bool{}
	for len(seen) < budget {
		for _, p := range s.Next(batch) {
			if seen[p] || !s.space.Holds(p) {
				t.Fatalf("point %v is repeated or forbidden", []byte(p))
			}
			seen[p], best = true, min(best, seconds(p))
			s.Observe(p, seconds(p))
		}
	}
	return best
}

func TestFindsTheBottomOfMadeUpSpaces(t *testing.T) {
	for _, batch := range []int{1, 6} {
		var shares []float64
		for seed := range uint64(7) {
			space, seconds := bowl(seed)
			optimum := math.Inf(1)
			for _, p := range everyPoint(space) {
				optimum = min(optimum, seconds(p))
			}
			shares = append(shares, optimum/run(t, New(space, seed), seconds, 48, batch))
		}
		if slices.Sort(shares); shares[len(shares)/2] < 0.95 {
			t.Errorf("in batches of %d, 48 of 22000 points reach %.2f of the optimum", batch, shares)
		}
	}
}

func TestStartsFromTheModelAndOutgrowsIt(t *testing.T) {
	space, seconds := bowl(1)
	space.Start = "\x03\x03\x03\x03\x01\x01"
	_, mistaken := bowl(2)
	found := map[string]float64{}
	for name, model := range map[string]func(Point) float64{"right": seconds, "wrong": mistaken} {
		r, predicted := rand.New(rand.NewPCG(1, 1)), map[Point]float64{space.Start: model(space.Start)}
		for len(predicted) < 80 {
			if p := space.Draw(r); space.Holds(p) && !math.IsInf(model(p), 1) {
				predicted[p] = model(p)
			}
		}
		s := New(space, 1)
		s.Expect(predicted)
		found[name] = run(t, s, seconds, map[string]int{"right": 4, "wrong": 40}[name], 1)
	}
	if start := seconds(space.Start); found["right"] > 0.8*start || found["wrong"] > found["right"] {
		t.Errorf("from %.2f, 4 trials with a right model give %.2f, and 40 with a wrong one %.2f", start, found["right"], found["wrong"])
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "space.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReplayVisitsEachRowOnce(t *testing.T) {
	for name, text := range map[string]string{
		"clean": "a,b,time_ms,status\n1,x,2.5,ok\n2,x,,compile\n4,x,1.5,ok\n4,y,3,ok\n",
		"saved": "\ufeffMy space\r\n\r\na;b;Time_ms;Status\r\n1;x;2,5;OK\r\n2;x;;compile\r\n;;;\r\n4,0; x ;1,5;ok\r\n4;y;3;ok",
	} {
		r, err := ReadRecording(write(t, text))
		if err != nil {
			t.Fatal(err)
		}
		var visited []string
		for p, outcome := range r.Replay(1) {
			visited = append(visited, r.Spell(p)+" "+outcome.Status)
		}
		slices.Sort(visited)
		if want := []string{"a=1,b=x ok", "a=2,b=x compile", "a=4,b=x ok", "a=4,b=y ok"}; !slices.Equal(visited, want) || r.Optimum() != 0.0015 {
			t.Errorf("%s: visited %q, and the optimum is %v", name, visited, r.Optimum())
		}
	}
}

func TestBadRecordings(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "no column time_ms",
		"a,time_ms,status\n":             "no row with",
		"a,time_ms,status\n1,,runtime\n": "no row with",
		"a,time_ms,status\n1,fast,ok\n":  `:2: column 2 holds "fast"`,
		"a,time_ms,status\n1,1,ok.\n":    `its status is "ok."`,
		"a,time_ms,status\n1,-1,ok\n":    "a time is positive",
		"a,time_ms,status\n1,2,3,ok\n":   "the row has 4 cells",
	} {
		if _, err := ReadRecording(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// The median of 31 seeds reaches a share of the optimum if 16 of them do.
func TestRecordedSpaces(t *testing.T) {
	dir := os.Getenv("STENCILC_TESTDATA")
	if dir == "" {
		t.Skip("STENCILC_TESTDATA is not set")
	}
	for name, goals := range map[string]map[int]float64{"convolution_a100": {50: 0.85, 100: 0.93}, "gemm_rtx3090": {50: 0.91, 100: 0.98}} {
		r, err := ReadRecording(filepath.Join(dir, "tune", name+".csv"))
		if err != nil {
			t.Fatal(err)
		}
		optimum := r.Optimum()
		for budget, goal := range goals {
			reached := 0
			for seed := uint64(1); seed <= 31 && reached < 16; seed++ {
				left := budget
				for _, outcome := range r.Replay(seed) {
					if optimum/outcome.Seconds >= goal {
						reached, left = reached+1, 0
					}
					if left--; left <= 0 {
						break
					}
				}
			}
			if reached < 16 {
				t.Errorf("%s: %d of 31 seeds reach %v in %d evaluations", name, reached, goal, budget)
			}
		}
	}
}

// FuzzRecording checks that any file is refused, or is a space that a search can go through.
func FuzzRecording(f *testing.F) {
	f.Add("a;b;time_ms;status\n1;x;2,5;ok\n2;y;;compile\n4;x;1;ok\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ReadRecording(write(t, text))
		if err != nil {
			return
		}
		visits := 0
		for p := range r.Replay(1) {
			if visits++; r.Spell(p) == "" || visits > len(r.Rows) {
				t.Fatalf("visit %d of %d rows is to %q", visits, len(r.Rows), r.Spell(p))
			}
		}
	})
}
