package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/stencilc/stencilc/bench/internal/table"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

// arrays prints the time to read and write .npy files beside NumPy's.
type arrays struct{}

// transfer is a file that is read into a new field, or written from one.
type transfer struct {
	name string
	// stored and order are as NumPy names them.
	stored, order string
	field         ir.Type
	// shape has a 0 for each extent that grows to fill the working set.
	shape []int64
	// write is "new" for a file that does not exist, and "replace" for one that does, whose successor must reach the disk first.
	write string
}

var transfers = []transfer{
	{name: "read", stored: "<f8", order: "C", field: ir.F64, shape: []int64{0, 0}},
	{name: "read big-endian", stored: ">f8", order: "C", field: ir.F64, shape: []int64{0, 0}},
	{name: "read f32 as f64", stored: "<f4", order: "C", field: ir.F64, shape: []int64{0, 0}},
	{name: "read u8 as f32", stored: "u1", order: "C", field: ir.F32, shape: []int64{0, 0}},
	{name: "read Fortran order", stored: "<f8", order: "F", field: ir.F64, shape: []int64{0, 0}},
	{name: "read Fortran order", stored: "<f4", order: "F", field: ir.F32, shape: []int64{0, 0, 0}},
	{name: "read Fortran order", stored: "<f8", order: "F", field: ir.F64, shape: []int64{0, 3}},
	{name: "read Fortran order", stored: "<f8", order: "F", field: ir.F64, shape: []int64{3, 0}},
	{name: "write a new file", stored: "<f8", order: "C", field: ir.F64, shape: []int64{0, 0}, write: "new"},
	{name: "replace a file", stored: "<f8", order: "C", field: ir.F64, shape: []int64{0, 0}, write: "replace"},
}

func (arrays) Run(c *common) error {
	folder, err := os.MkdirTemp("", "width")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	device, err := runtime.Open(runtime.Options{Target: driver.C})
	if err != nil {
		return err
	}
	defer device.Close()
	table.Header("File", "Shape", "Time", "NumPy's over it", "Shape", "Time", "NumPy's over it")
	for _, t := range transfers {
		if !c.Only.MatchString(t.name) {
			continue
		}
		row := []string{t.name}
		for _, bytes := range []float64{tinyBytes, slices.Max(c.Bytes) / 2} {
			shape := t.filled(bytes)
			ours, peer, err := t.times(c, device, filepath.Join(folder, "a.npy"), shape)
			if err != nil {
				return fmt.Errorf("%s: %w", t.name, err)
			}
			row = append(row, table.Shape(shape), table.Duration(ours), table.Ratio(peer, ours))
		}
		table.Row(row...)
	}
	return nil
}

// filled returns the shape at which the field takes about so many bytes.
func (t transfer) filled(bytes float64) []int64 {
	cells, open := bytes/float64(t.field.Size()), 0.0
	for _, n := range t.shape {
		if cells /= float64(max(n, 1)); n == 0 {
			open++
		}
	}
	shape := slices.Clone(t.shape)
	for i, n := range shape {
		if n == 0 {
			shape[i] = int64(math.Pow(cells, 1/open)) | 1
		}
	}
	return shape
}

// times has NumPy make the file, and returns the seconds that stencilc and NumPy take over it.
func (t transfer) times(c *common, device *runtime.Device, path string, shape []int64) (ours, peer float64, err error) {
	job := map[string]any{"path": path, "shape": shape, "stored": t.stored, "order": t.order, "type": cellTypes[t.field].name, "write": t.write}
	if peer, err = c.inPython("", job); err != nil {
		return 0, 0, err
	}
	field, err := load(device, path, t.field)
	if err != nil {
		return 0, 0, err
	}
	defer field.Close()
	ours, err = c.median(func() error {
		if t.write == "new" {
			os.Remove(path)
		}
		if t.write != "" {
			return field.View(func(cells []byte) error { return npy.Save(path, t.field, shape, cells) })
		}
		another, err := load(device, path, t.field)
		if err == nil {
			another.Close()
		}
		return err
	})
	return ours, peer, err
}

func load(device *runtime.Device, path string, t ir.Type) (*runtime.Buffer, error) {
	file, err := npy.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	field, err := device.NewBuffer(t, file.Shape)
	if err != nil {
		return nil, err
	}
	return field, field.Fill(func(cells []byte) error { return file.Read(t, cells) })
}
