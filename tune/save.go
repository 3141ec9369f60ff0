package tune

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/sheet"
	"github.com/stencilc/stencilc/schedule/store"
)

// Add records those of some trials that succeeded, and adds them to the shape's file.
func (d *Dataset) Add(shape store.Shape, trials []Trial) error {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return t.Status != OK })
	if err := d.save(shape, trials); err != nil {
		return err
	}
	sample := d.Find(shape)
	if sample == nil {
		sample = &Sample{Shape: shape}
		d.Samples = append(d.Samples, sample)
		d.sort()
	}
	sample.Trials = append(sample.Trials, trials...)
	return nil
}

// save works from the folder as it is now, since other processes may have added rows and columns. A row that
// cannot be read stays as it is.
func (d *Dataset) save(shape store.Shape, trials []Trial) error {
	if err := os.MkdirAll(d.Dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(d.Dir, ".lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if err := d.refresh(); err != nil {
		return err
	}
	path := filepath.Join(d.Dir, d.fileName(shape))
	old, err := sheet.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var rows [][]string
	for _, row := range old {
		if t, err := d.decode(row); err == nil {
			row.Cells = d.encode(t)
		}
		rows = append(rows, row.Cells)
	}
	for _, t := range trials {
		d.Columns = d.Columns.with(t.Schedule)
	}
	for _, t := range trials {
		rows = append(rows, d.encode(t))
	}
	text, errRows := writeCSV(rows)
	manifest, errManifest := json.MarshalIndent(d.Manifest, "", " ")
	if err := errors.Join(errRows, errManifest); err != nil {
		return err
	}
	if err := atomicfile.WriteFile(filepath.Join(d.Dir, manifestName), append(manifest, '\n')); err != nil {
		return err
	}
	return atomicfile.WriteFile(path, text)
}

// refresh takes the columns from the folder's manifest, if it has one.
func (d *Dataset) refresh() error {
	now, err := readManifest(d.Dir, d.Manifest)
	if now == nil {
		return err
	}
	if err := (&Dataset{Manifest: *now, Dir: d.Dir}).Takes(d.Site); err != nil {
		return err
	}
	d.Columns = now.Columns
	return nil
}

func (d *Dataset) encode(t Trial) []string {
	row := []string{strconv.FormatFloat(t.Seconds(), 'g', -1, 64)}
	for i, value := range d.Columns.values(t.Schedule) {
		row = append(row, d.Columns[i].encode(value))
	}
	d.Columns.complete(row[1:])
	return row
}
