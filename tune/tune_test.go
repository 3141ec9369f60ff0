package tune

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stencilc/stencilc/schedule/store"
)

func timed(spec string, seconds float64) Trial {
	return Trial{Schedule: spec, Status: OK, Runs: []float64{seconds}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestJournalSurvivesATornLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trials")
	want := []Trial{timed("default", 2), {Schedule: "depth=2", Status: Crashed, Message: "a\nb"}, timed("depth=4", 1)}
	for _, trial := range want {
		j := must(openJournal(path, false))
		if err := j.add(trial); err != nil {
			t.Fatal(err)
		}
		must(j.file.WriteString(`{"version":1,"schedule":"dep`))
		j.close()
	}
	for _, fresh := range []bool{false, true} {
		j := must(openJournal(path, fresh))
		j.close()
		if diff := cmp.Diff(want, j.trials); diff != "" {
			t.Errorf("fresh is %v: %s", fresh, diff)
		}
		want = nil
	}
}

func TestJournalThatHasLostItsDefault(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trials")
	const lines = `{"version":1,"schedule":"default","status":"ok"}
{"version":1,"schedule":"depth=4","status":"ok","runs":[1]}
`
	if err := os.WriteFile(path, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	first := must(openJournal(path, false))
	defer first.close()
	if err := first.add(timed("default", 2)); err != nil {
		t.Fatal(err)
	}
	again := must(openJournal(path, false))
	defer again.close()
	for _, j := range []*journal{first, again} {
		if diff := cmp.Diff([]Trial{timed("default", 2), timed("depth=4", 1)}, j.trials); diff != "" {
			t.Error(diff)
		}
	}
}

func TestExports(t *testing.T) {
	e := ExportTrials([]Trial{timed("default", 0.002), timed("pad=on,tile=8x0", 0.001), {Schedule: "tile=4x2", Status: TimedOut}})
	want := "pad,tile_0,tile_1,time_ms,status\nauto,0,0,2,ok\non,8,0,1,ok\nauto,4,2,,timeout\n"
	if got := string(must(e.CSV())); got != want {
		t.Errorf("the CSV is\n%s", got)
	}
	var t4 struct {
		Results []struct {
			Configuration map[string]any
			Times         struct{ Runtimes []float64 }
			Correctness   int
			Invalidity    string
		}
	}
	if err := json.Unmarshal(must(e.T4()), &t4); err != nil {
		t.Fatal(err)
	}
	good, bad := t4.Results[1], t4.Results[2]
	if good.Configuration["tile_0"] != 8.0 || good.Times.Runtimes[0] != 1 || good.Invalidity != "correct" || good.Correctness != 1 || bad.Invalidity != "timeout" {
		t.Errorf("T4 holds %+v", t4)
	}
	e.Columns[0], e.Trials[0].Schedule = "=cmd()", "<script>"
	if text := string(must(e.CSV())) + string(must(e.HTML("<script>", nil))); text[0] != '\'' || strings.Contains(text, "<script>") {
		t.Error("a user's text does not stay text")
	}
}

var productAxes = []store.Axis{{Name: "M"}, {Name: "N"}, {Name: "K"}}

func TestDatasetRoundTrip(t *testing.T) {
	dir, manifest := t.TempDir(), Manifest{Key: store.Key{Digest: "a", Site: store.Site{Device: "one"}}, Axes: productAxes}
	d := must(OpenDataset(dir, manifest))
	first, second := []Trial{timed("default", 2), timed("tile=4x8", 1)}, []Trial{timed("pad=off,tile=0x2", 3), timed("pad=on", 4)}
	for i, trials := range [][]Trial{append(first, Trial{Schedule: "band=1", Status: Crashed}), second} {
		if err := d.Add(store.Shape{int64(i + 1), 20, 300}, trials); err != nil {
			t.Fatal(err)
		}
	}
	if text := string(must(os.ReadFile(filepath.Join(dir, "2-300-20.csv")))); text != "3,0,2,0\n4,0,0,1\n" {
		t.Errorf("the second file holds %q", text)
	}
	d = must(OpenDataset(dir, manifest))
	if diff := cmp.Diff([]*Sample{{store.Shape{1, 20, 300}, first}, {store.Shape{2, 20, 300}, second}}, d.Samples); diff != "" || d.Warnings != nil {
		t.Error(diff, d.Warnings)
	}
	if d.Takes(manifest.Site) != nil || d.Takes(store.Site{Device: "two"}) == nil {
		t.Error("the timings of two devices would mix")
	}
	manifest.Digest = "b"
	if _, err := OpenDataset(dir, manifest); err == nil {
		t.Error("the timings of two kernels would mix")
	}
}

func TestDatasetKeepsWhatOthersWrote(t *testing.T) {
	dir, manifest := t.TempDir(), Manifest{Axes: productAxes}
	one, other := must(OpenDataset(dir, manifest)), must(OpenDataset(dir, manifest))
	manifest.Device = "another"
	elsewhere := must(OpenDataset(dir, manifest))
	small, large := store.Shape{1, 1, 1}, store.Shape{2, 2, 2}
	add := func(d *Dataset, shape store.Shape, trial Trial) {
		if err := d.Add(shape, []Trial{trial}); err != nil {
			t.Fatal(err)
		}
	}
	add(one, small, timed("depth=3", 1))
	path := filepath.Join(dir, "1-1-1.csv")
	if err := os.WriteFile(path, append(must(os.ReadFile(path)), "0.5 s,7\n"...), 0o600); err != nil {
		t.Fatal(err)
	}
	add(other, large, timed("band=2", 2))
	add(other, small, timed("band=4", 3))
	add(one, small, timed("pad=on", 4))
	want := []*Sample{{small, []Trial{timed("depth=3", 1), timed("band=4", 3), timed("pad=on", 4)}}, {large, []Trial{timed("band=2", 2)}}}
	if diff := cmp.Diff(want, must(OpenDataset(dir, manifest)).Samples); diff != "" {
		t.Error(diff)
	}
	if text := string(must(os.ReadFile(path))); !strings.Contains(text, "0.5 s,7\n") {
		t.Errorf("a row with a slip in it is gone from\n%s", text)
	}
	if elsewhere.Add(small, []Trial{timed("default", 1)}) == nil {
		t.Error("the timings of two devices were mixed")
	}
}

func TestSamplerFavoursRareWinners(t *testing.T) {
	s, r := &Sampler{Ranges: []Range{{64, 2560}, {7, 7}}}, rand.New(rand.NewPCG(1, 2))
	const draws = 6000
	rare, common := store.Shape{640, 7}, store.Shape{2560, 7}
	won, counts := [][]store.Shape{{rare}, {common, common, common}}, map[int64]float64{}
	for range draws {
		shape := s.Next(won, func(s store.Shape) bool { return s[0] == 1280 }, r)
		if shape[0]%64 != 0 || shape[0] < 64 || shape[0] > 2560 || shape[0] == 1280 || shape[1] != 7 {
			t.Fatalf("drew %v", shape)
		}
		counts[shape[0]] += 1.0 / draws
	}
	// Half are uniform over 40 sizes, and three quarters of the rest are about the rare shape, with a deviation of 128.
	for distance, share := range map[int64]float64{0: 0.1974, 128: 0.1210, 256: 0.0278} {
		if got, want := counts[640+distance], 0.5/40+0.375*share; math.Abs(got-want) > 0.012 {
			t.Errorf("%.3f of the draws are %d, want %.3f", got, 640+distance, want)
		}
	}
	if shape := s.Next(won, func(store.Shape) bool { return true }, r); shape != nil {
		t.Errorf("drew %v, which is known", shape)
	}
}

// tiles times made-up products, in which a large tile is efficient but wastes its edges and leaves cores idle.
func tiles(shapes int) *Dataset {
	d, r := &Dataset{Manifest: Manifest{Axes: productAxes}}, rand.New(rand.NewPCG(3, 4))
	sampler := &Sampler{Ranges: slices.Repeat([]Range{{16, 4096}}, 3), Geometric: true}
	for range shapes {
		s := &Sample{Shape: sampler.Next(nil, func(s store.Shape) bool { return d.Find(s) != nil }, r)}
		for _, tile := range []struct {
			spec string
			m, n float64
		}{{"default", 64, 64}, {"tile=128x128", 128, 128}, {"tile=16x64", 16, 64}, {"tile=64x16", 64, 16}, {"tile=16x16", 16, 16}} {
			waves := math.Ceil(math.Ceil(float64(s.Shape[0])/tile.m) * math.Ceil(float64(s.Shape[1])/tile.n) / 4)
			seconds := waves * float64(s.Shape[2]) * (tile.m*tile.n + 16*(tile.m+tile.n))
			s.Trials = append(s.Trials, timed(tile.spec, seconds*(1+0.02*r.Float64())))
		}
		d.Samples = append(d.Samples, s)
	}
	return d
}

func TestChooserBeatsAnySingleProfile(t *testing.T) {
	d := tiles(100)
	table := d.Table(d.Candidates(16), func(store.Shape) float64 { return 1 })
	if score := table.Validate(1); score.Chooser < 0.95 || score.Single > 0.85 || score.Default > score.Single+0.01 {
		t.Errorf("the score is %+v", score)
	}
	record := &store.Record{Version: store.Version, Axes: d.Axes, Chooser: table.Train()}
	record = must(store.Parse(must(record.Marshal())))
	for spec, shape := range map[string]store.Shape{"tile=128x128": {9000, 3000, 100}, "tile=16x64": {16, 2048, 500}, "tile=64x16": {2048, 16, 500}, "": {1, 1, 1}} {
		if got := record.Choose(shape); got != spec {
			t.Errorf("%v gets %q, want %q", shape, got, spec)
		}
	}
	if page := string(must(table.HTML(d, "tiles", nil))); strings.Count(page, "<svg") != 4 || strings.Contains(page, "NaN") {
		t.Error("the page lacks its convergence and its three maps")
	}
}

func BenchmarkChoose(b *testing.B) {
	d := tiles(100)
	record := &store.Record{Axes: d.Axes, Chooser: d.Table(d.Candidates(16), func(store.Shape) float64 { return 1 }).Train()}
	for b.Loop() {
		record.Choose(store.Shape{1000, 999, 1001})
	}
}

func TestISAACsFiles(t *testing.T) {
	const rows = "0.002,4,8,16,32,4,1,8,0,2,16,16\n0.001,1,16,8,16,2,1,2,1,1,0,0\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"64-128-192.csv": rows + "0.003,1,16", "64-64-64.csv": "", "notes.csv": "x", "1-2.csv": rows,
		"128-64-64.csv": "\ufefftime;simd\r\n5,0e-4;1,0;16;8;16;2;1;2;1;1;0;0\r\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d := must(OpenDataset(dir, Manifest{Axes: productAxes}))
	const local, strided = "fetch=1x3,items=8x32,load=16,registers=4x8,slab=16,width=4", "fetch=2x2,items=16x16,registers=2x2,slab=8,width=1"
	want := []*Sample{{store.Shape{64, 192, 128}, []Trial{timed(local, 0.002), timed(strided, 0.001)}}, {store.Shape{128, 64, 64}, []Trial{timed(strided, 0.0005)}}}
	if diff := cmp.Diff(want, d.Samples); diff != "" || len(d.Warnings) != 5 || !d.Foreign {
		t.Fatal(diff, d.Warnings)
	}
	if profiles := d.Profiles(); len(profiles) != 1 || len(profiles[0].Won) != 2 {
		t.Errorf("the profiles are %v", profiles)
	}
	written := must(OpenDataset(t.TempDir(), Manifest{Axes: productAxes, Columns: ISAAC}))
	if err := written.Add(want[0].Shape, want[0].Trials); err != nil {
		t.Fatal(err)
	}
	if text := string(must(os.ReadFile(filepath.Join(written.Dir, "64-128-192.csv")))); text != rows {
		t.Errorf("the file was written as\n%s", text)
	}
}
