package picture_test

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/picture"
	"github.com/stencilc/stencilc/ir"
)

func draw(t *testing.T, shape []int64, subscripts string, values ...float64) *image.Paletted {
	t.Helper()
	cells := ir.Cells{Elem: ir.F64, Bytes: make([]byte, 8*len(values))}
	for i, v := range values {
		cells.Set(int64(i), ir.Value{Re: v})
	}
	plane, err := picture.Select(shape, subscripts)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := plane.Draw(&file, cells); err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return decoded.(*image.Paletted)
}

func TestPlanes(t *testing.T) {
	for subscripts, want := range map[string][]uint8{"": {0, 127, 254, 255}, "0,:,:": {0, 0, 0, 0}, ":, :, -1": {254, 254, 0, 255}} {
		if got := draw(t, []int64{2, 2, 2}, subscripts, 7, 7, 7, 7, -1e308, 0, 1e308, math.NaN()).Pix; !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", subscripts, got, want)
		}
	}
	for subscripts, want := range map[string]string{":,:": "has 3 axes", "2,:,:": "nor in 0..2", "0,0,:": "needs 2 axes"} {
		if _, err := picture.Select([]int64{2, 2, 2}, subscripts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", subscripts, err, want)
		}
	}
}

func TestColoursGrowLighter(t *testing.T) {
	Palette := draw(t, []int64{1, 1}, "", 0).Palette
	grey := func(i int) uint8 { return color.GrayModel.Convert(Palette[i]).(color.Gray).Y }
	for i := 16; i < 255; i += 16 {
		if grey(i) <= grey(i-16) {
			t.Errorf("shade %d is no lighter than shade %d", i, i-16)
		}
	}
}
