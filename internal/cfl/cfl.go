// Package cfl reads and writes BART's arrays. Each is two files: NAME.hdr gives the shape as text, and
// NAME.cfl holds little-endian complex64 cells, with the first axis fastest.
package cfl

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
)

// Limits on a header. The axes are BART's own.
const (
	maxHeaderBytes = 1 << 20
	maxAxes        = 16
)

// Open opens the array whose files are base.hdr and base.cfl. Its shape has no trailing ones.
func Open(base string) (*npy.File, error) {
	header, err := os.Open(base + ".hdr")
	if err != nil {
		return nil, fmt.Errorf("%s.cfl needs its header: %w", base, err)
	}
	defer header.Close()
	shape, err := readHeader(header)
	if err != nil {
		return nil, fmt.Errorf("%s.hdr: %w", base, err)
	}
	return npy.OpenBare(base+".cfl", ir.C64, shape)
}

func readHeader(r io.Reader) ([]int64, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxHeaderBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxHeaderBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxHeaderBytes)
	}
	sizes, err := dimensions(string(text))
	if err != nil {
		return nil, err
	}
	return parseShape(sizes)
}

// dimensions returns the words of the section "# Dimensions".
func dimensions(text string) (words []string, err error) {
	inside, sections := false, 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		title, isTitle := strings.CutPrefix(strings.TrimSpace(line), "#")
		if isTitle {
			if inside = strings.EqualFold(strings.TrimSpace(title), "Dimensions"); inside {
				sections++
			}
		} else if inside {
			words = append(words, strings.Fields(line)...)
		}
	}
	switch {
	case sections > 1:
		return nil, errors.New(`it has more than one line "# Dimensions"`)
	case len(words) == 0:
		return nil, errors.New(`this is not a BART header, which has a line "# Dimensions" and then a line of sizes`)
	}
	return words, nil
}

func parseShape(words []string) ([]int64, error) {
	var shape []int64
	bytes := int64(ir.C64.Size())
	for axis, word := range words {
		n, err := strconv.ParseInt(word, 10, 64)
		if err != nil || n < 1 {
			return nil, fmt.Errorf("dimension %d is %.40q; the sizes must be whole numbers from 1 up, with spaces between them", axis, word)
		}
		if n > math.MaxInt64/bytes {
			return nil, errors.New("its shape is too large for any array")
		}
		shape, bytes = append(shape, n), bytes*n
	}
	return trim(shape)
}

// trim drops trailing ones, and checks that BART can hold the rest.
func trim(shape []int64) ([]int64, error) {
	for len(shape) > 1 && shape[len(shape)-1] == 1 {
		shape = shape[:len(shape)-1]
	}
	if len(shape) > maxAxes || slices.Contains(shape, 0) {
		return nil, fmt.Errorf("BART's arrays have at most %d axes, none of them empty, so the shape cannot be %.80s", maxAxes, npy.FormatShape(shape))
	}
	return shape, nil
}

func formatHeader(shape []int64) string {
	all := slices.Repeat([]int64{1}, maxAxes)
	copy(all, shape)
	return "# Dimensions\n" + strings.Trim(fmt.Sprint(all), "[]") + "\n"
}

// Save writes cells as base.cfl and their shape as base.hdr. Both are complete before either is put in place.
func Save(base string, shape []int64, cells []byte) error {
	shape, err := trim(shape)
	if err != nil {
		return fmt.Errorf("cannot write %s.cfl: %w", base, err)
	}
	var files []*atomicfile.File
	for i, content := range [][]byte{cells, []byte(formatHeader(shape))} {
		file, err := atomicfile.Create(base + []string{".cfl", ".hdr"}[i])
		if err != nil {
			return err
		}
		defer file.Discard()
		if _, err := file.Write(content); err != nil {
			return err
		}
		files = append(files, file)
	}
	if err := files[0].Commit(); err != nil {
		return err
	}
	return files[1].Commit()
}
