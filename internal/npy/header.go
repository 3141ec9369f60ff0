package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// Limits on a header. NumPy's own are 10000 bytes and 64 axes.
const (
	maxHeaderBytes = 1 << 20
	maxAxes        = 64
)

// header is what a file says before its cells.
type header struct {
	dtype
	swapped, fortran bool
	shape            []int64
	// start is where the cells begin, and bytes how many bytes they take.
	start, bytes int64
}

var errShortHeader = errors.New("the file is cut short in its header")

// readHeader takes any version, key order and spacing. The reader in npyio takes only what numpy.save
// writes up to version 2, trusts the length, and panics on a damaged dictionary.
func readHeader(r io.Reader) (header, error) {
	lead, err := readUpTo(r, len(magic)+2)
	switch {
	case err != nil:
		return header{}, err
	case len(lead) == 0:
		return header{}, errors.New("the file is empty")
	case bytes.HasPrefix(lead, []byte("PK")):
		return header{}, errors.New("this is an .npz archive; save the array alone with numpy.save, or unzip it")
	case !strings.HasPrefix(magic, string(lead[:min(len(lead), len(magic))])):
		return header{}, errors.New("this is not a .npy file; write one with numpy.save")
	case len(lead) < len(magic)+2:
		return header{}, errShortHeader
	}
	major, minor := int(lead[len(magic)]), lead[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return header{}, fmt.Errorf("version %d.%d of the .npy format is unknown", major, minor)
	}
	width := 2 * min(major, 2)
	var field [4]byte
	if _, err := io.ReadFull(r, field[:width]); err != nil {
		return header{}, errShortHeader
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxHeaderBytes {
		return header{}, fmt.Errorf("its header claims %d bytes, and the limit is %d", length, maxHeaderBytes)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, errShortHeader
	}
	h, err := parseHeader(string(text))
	h.start = int64(len(lead) + width + len(text))
	return h, err
}

func readUpTo(r io.Reader, n int) ([]byte, error) { return io.ReadAll(io.LimitReader(r, int64(n))) }

var (
	descrEntry   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]{0,32})['"]|([\[(]))`)
	fortranEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(\s*((?:\d+L?\s*,\s*)*(?:\d+L?)?)\s*\)`)
)

func parseHeader(text string) (h header, err error) {
	descr, fortran, shape := descrEntry.FindStringSubmatch(text), fortranEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil || !strings.HasSuffix(strings.TrimSpace(text), "}") {
		return h, errors.New("its header is damaged: it must give descr, fortran_order and shape")
	}
	// A transfer as text turns the newline that ends the header into two bytes, and so moves every cell.
	if strings.HasSuffix(text, "\r") {
		return h, errors.New("its line ends were converted as if it were text; copy it again in binary mode")
	}
	if descr[2] != "" {
		return h, errors.New("its cells are records; save the column that is wanted as an array of its own")
	}
	if h.dtype, h.swapped, err = parseDtype(descr[1]); err != nil {
		return h, err
	}
	h.fortran = fortran[1] == "True"
	h.shape, h.bytes, err = parseShape(shape[1], h.size)
	return h, err
}

func parseShape(text string, cellBytes int) (shape []int64, total int64, err error) {
	extents := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if len(extents) > maxAxes {
		return nil, 0, fmt.Errorf("it has %d axes, and the limit is %d", len(extents), maxAxes)
	}
	total = int64(cellBytes)
	for _, extent := range extents {
		n, err := strconv.ParseInt(extent, 10, 64)
		if err != nil || n > math.MaxInt64/total {
			return nil, 0, fmt.Errorf("its shape (%.80s) is too large for any array", text)
		}
		shape, total = append(shape, n), total*max(n, 1)
	}
	if slices.Contains(shape, 0) {
		total = 0
	}
	return shape, total, nil
}

// formatHeader spells a header as numpy.save does, so that the cells start on a multiple of 64 bytes.
func formatHeader(d dtype, shape []int64) []byte {
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", d.descr(), FormatShape(shape))
	const lead = len(magic) + 4
	dict += strings.Repeat(" ", 63-(lead+len(dict))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dict))), dict...)
}

// FormatShape spells a shape as NumPy does: (), (3,) or (3, 4).
func FormatShape(shape []int64) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		text += ","
	}
	return "(" + text + ")"
}
