package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/programs/nufft"
)

// side is one of the two kinds of array between which a transform goes.
type side string

const (
	imageSide  side = "images"
	sampleSide side = "samples"
)

// core is the shape that one coil's array has in a file.
func (t *trajectory) core(s side) []int {
	switch {
	case s == sampleSide:
		return t.points
	case t.isBART():
		return padded(t.shape, maxImageAxes)
	}
	return t.shape
}

// arrangement is the way in which the arrays of one side are stored.
func (t *trajectory) arrangement(s side) arrangement {
	source := "--om"
	if s == imageSide {
		source = "the shape"
	}
	return arrangement{t.core(s), t.isBART() || t.Convention == nufft.PyNUFFT, t.isBART(), fmt.Sprintf("%s for %s", s, source)}
}

// arrangement is the shape of one coil's array, and where the axes that count the coils go.
type arrangement struct {
	core      []int
	coilsLast bool
	// trimmed says that trailing axes of one cell may be left out.
	trimmed bool
	what    string
}

func (r arrangement) whole(coils []int) []int {
	if r.coilsLast {
		return slices.Concat(r.core, coils)
	}
	return slices.Concat(coils, r.core)
}

func (r arrangement) split(shape []int) (coils []int, ok bool) {
	extra := len(shape) - len(r.core)
	switch {
	case extra < 0:
		return nil, false
	case r.coilsLast:
		coils = shape[len(r.core):]
	default:
		coils = shape[:extra]
	}
	return coils, slices.Equal(shape, r.whole(coils))
}

// coils returns the axes of an array that count its coils.
func (r arrangement) coils(a *array) ([]int, error) {
	for ones := 0; ones == 0 || (a.trimmed || r.trimmed) && ones <= len(r.core); ones++ {
		if coils, ok := r.split(padded(a.shape, len(a.shape)+ones)); ok && arith.Product(coils) == 0 {
			return nil, fmt.Errorf("%s has shape %s, and so no coils", a.label, tuple(a.shape))
		} else if ok {
			return coils, nil
		}
	}
	place, hint := "first", "; coils go last with --convention pynufft"
	if r.coilsLast {
		place, hint = "last", "; coils go first with --convention native or sigpy"
	}
	if _, ok := (arrangement{core: r.core, coilsLast: !r.coilsLast}).split(a.shape); !ok {
		hint = ""
	}
	if a.trimmed && !r.trimmed {
		hint = "; BART's arrays need --convention bart"
	}
	return nil, fmt.Errorf("%s has shape %s, but %s have shape %s, with any coils %s%s", a.label, tuple(a.shape), r.what, tuple(r.core), place, hint)
}

// outputName gives a name with no extension that of BART's files, under its convention.
func (t *trajectory) outputName(name string) string {
	if name != "" && t.isBART() && filepath.Ext(name) == "" {
		return name + ".cfl"
	}
	return name
}

// fileArray gives the images or samples of some coils the shape that they have in a file.
func fileArray[T arrayfile.Cell](t *trajectory, cells []T, s side, coils []int) arrayfile.Array {
	a := arrayfile.Of(cells, lists.As[int64](t.arrangement(s).whole(coils)))
	a.ColumnMajor = t.isBART()
	return a
}

// saveCells writes such an array, unless the name is empty.
func saveCells[T arrayfile.Cell](t *trajectory, name string, cells []T, s side, coils []int) error {
	if name == "" {
		return nil
	}
	return fileArray(t, cells, s, coils).Save(t.outputName(name))
}
