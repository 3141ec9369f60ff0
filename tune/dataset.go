package tune

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/sheet"
	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

const (
	manifestName    = "dataset.json"
	manifestVersion = 1
	// openWord is the number in a column of words that leaves the choice to the model. In any other it is 0.
	openWord = -1
)

// Dataset is a folder with a CSV file for each shape, in ISAAC's form: it is named after the shape, has no
// header, and each row is the seconds of a schedule and then its numbers. A manifest says whose they are.
type Dataset struct {
	Manifest
	Dir     string
	Samples []*Sample
	// Foreign says that the folder has timings but no manifest, as ISAAC's own do.
	Foreign bool
	// Warnings tells of the files and rows that were left out.
	Warnings []string
}

// Manifest describes the files of a dataset.
type Manifest struct {
	Version int `json:"version"`
	store.Key
	Axes []store.Axis `json:"axes"`
	// Columns are those after the time. More are added as schedules need them, so older rows may be shorter.
	Columns Columns `json:"columns"`
}

// Sample is the timings of one shape.
type Sample struct {
	Shape store.Shape
	// Trials holds the successes, in order of time. A schedule may have several.
	Trials []Trial
}

// timings returns the seconds of a schedule's trials, in rising order. A nil sample has none.
func (s *Sample) timings(spec string) (seconds []float64) {
	for _, t := range cmp.Or(s, &Sample{}).Trials {
		if t.Schedule == spec {
			seconds = append(seconds, t.Seconds())
		}
	}
	slices.Sort(seconds)
	return seconds
}

// Seconds is the median time of a schedule, or infinite if it has none.
func (s *Sample) Seconds(spec string) float64 {
	if seconds := s.timings(spec); seconds != nil {
		return stats.Median(seconds)
	}
	return math.Inf(1)
}

// OpenDataset reads a folder, which need not exist. Unless it has a manifest, it is taken to be as fresh
// says, but any files that it has are taken to be ISAAC's.
func OpenDataset(dir string, fresh Manifest) (*Dataset, error) {
	d := &Dataset{Dir: dir}
	manifest, err := readManifest(dir, fresh)
	if err != nil {
		return nil, err
	}
	described := manifest != nil
	if d.Manifest = *cmp.Or(manifest, &fresh); !described {
		d.Version, d.Columns = manifestVersion, ISAAC
	}
	if err := d.readFiles(); err != nil {
		return nil, err
	}
	d.sort()
	if d.Foreign = !described && len(d.Samples) > 0; !described && !d.Foreign {
		d.Columns = fresh.Columns
	}
	return d, nil
}

// readManifest returns that of a folder, which must be for the same kernel as fresh, or nil if it has none.
func readManifest(dir string, fresh Manifest) (*Manifest, error) {
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var m Manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if m.Version != manifestVersion {
		return nil, fmt.Errorf("%s has version %d, and this stencilc reads version %d", path, m.Version, manifestVersion)
	}
	if m.Digest != fresh.Digest || !slices.Equal(m.Axes, fresh.Axes) {
		return nil, fmt.Errorf("%s holds timings of another kernel (%s in %s), or of another version of this one; choose another folder", dir, m.Kernel, m.Precision)
	}
	return &m, nil
}

// Takes returns an error unless timings from a site may be added.
func (d *Dataset) Takes(site store.Site) error {
	switch {
	case d.Foreign:
		return fmt.Errorf("%s has no %s to say where its timings were taken", d.Dir, manifestName)
	case d.Site != site:
		return fmt.Errorf("%s holds timings from %s, and this is %s", d.Dir, d.Site, site)
	}
	return nil
}

// order lists the axes as a file's name has them. That is M-K-N for a matrix product.
func (d *Dataset) order() []int {
	order := make([]int, len(d.Axes))
	for i := range order {
		order[i] = i
	}
	var product []int
	for _, name := range []string{"M", "K", "N"} {
		product = append(product, slices.Index(d.Axes, store.Axis{Name: name}))
	}
	if len(order) == len(product) && !slices.Contains(product, -1) {
		return product
	}
	return order
}

func (d *Dataset) fileName(shape store.Shape) string {
	var numbers []string
	for _, axis := range d.order() {
		numbers = append(numbers, strconv.FormatInt(shape[axis], 10))
	}
	return strings.Join(numbers, "-") + ".csv"
}

// shapeOf is the reverse of fileName. It is nil for any other name.
func (d *Dataset) shapeOf(name string) store.Shape {
	shape, numbers := make(store.Shape, len(d.Axes)), strings.Split(strings.TrimSuffix(name, ".csv"), "-")
	for i, axis := range d.order()[:min(len(numbers), len(shape))] {
		shape[axis], _ = strconv.ParseInt(numbers[i], 10, 64)
	}
	if d.fileName(shape) != name {
		return nil
	}
	return shape
}

func (d *Dataset) readFiles() error {
	files, err := os.ReadDir(d.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		path, shape := filepath.Join(d.Dir, file.Name()), d.shapeOf(strings.ToLower(file.Name()))
		if shape == nil || file.IsDir() {
			if file.Name() != manifestName && !strings.HasPrefix(file.Name(), ".") {
				d.warn("%s is not named after a shape", path)
			}
			continue
		}
		rows, err := sheet.Read(path)
		if err != nil {
			return err
		}
		sample := &Sample{Shape: shape}
		for _, row := range rows {
			if trial, err := d.decode(row); err != nil {
				d.warn("%v", err)
			} else {
				sample.Trials = append(sample.Trials, trial)
			}
		}
		if len(sample.Trials) == 0 {
			d.warn("%s has no timings", path)
			continue
		}
		d.Samples = append(d.Samples, sample)
	}
	return nil
}

func (d *Dataset) sort() {
	slices.SortFunc(d.Samples, func(a, b *Sample) int { return slices.Compare(a.Shape, b.Shape) })
}

func (d *Dataset) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

func (d *Dataset) decode(row sheet.Row) (Trial, error) {
	seconds, err := row.Number(0)
	switch width := len(row.Cells) - 1; {
	case err != nil:
		return Trial{}, err
	case seconds <= 0:
		return Trial{}, fmt.Errorf("%s: the time is %v", row.Place, seconds)
	case width > len(d.Columns) || width < d.Columns.required():
		return Trial{}, fmt.Errorf("%s: the row has %d numbers after its time, and the folder's schedules have %d", row.Place, width, len(d.Columns))
	}
	var settings []schedule.Setting
	for i, c := range d.Columns[:len(row.Cells)-1] {
		x, err := row.Number(i + 1)
		if err != nil {
			return Trial{}, err
		}
		value, ok := c.decode(x)
		if !ok {
			return Trial{}, fmt.Errorf("%s: column %d is %s, which cannot be %v", row.Place, i+2, c.Key, x)
		}
		if c.Key != "" {
			settings = append(settings, schedule.Setting{Key: c.Key, Value: value})
		}
	}
	return Trial{Schedule: schedule.Join(settings), Status: OK, Runs: []float64{seconds}}, nil
}

// Find returns the sample of a shape, or nil.
func (d *Dataset) Find(shape store.Shape) *Sample {
	if i := slices.IndexFunc(d.Samples, func(s *Sample) bool { return slices.Equal(s.Shape, shape) }); i >= 0 {
		return d.Samples[i]
	}
	return nil
}
