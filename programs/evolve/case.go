package evolve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stencilc/stencilc/internal/input"
	"github.com/stencilc/stencilc/internal/lists"
)

// maxJSONBytes is the limit on a case or a checkpoint.
const maxJSONBytes = 256 << 20

// digit is a cell of x or z. Unlike a uint8, it may be written as 1.0, and null is no zero.
type digit int

// UnmarshalJSON implements [json.Unmarshaler].
func (d *digit) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || x < 0 || x >= MaxModulus || x != math.Trunc(x) {
		return fmt.Errorf("x or z holds %.40s, which is not a whole number from 0 to %d", text, MaxModulus-1)
	}
	*d = digit(x)
	return nil
}

// ReadCase reads the arguments of [Score] from a JSON object. It has the modulus m, rows of bits x, their
// targets z, and a list of candidates that each have a tree.
func ReadCase(path string) (*Table, []Tree, error) {
	data, err := input.ReadFile(path, maxJSONBytes)
	if err != nil {
		return nil, nil, err
	}
	var c struct {
		M          int
		X          [][]digit
		Z          []digit
		Candidates []struct{ Tree json.RawMessage }
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		err = json.Unmarshal(data, &c)
	}
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	case c.X == nil || c.Candidates == nil:
		return nil, nil, fmt.Errorf("%s must be one case, with the keys m, x, z and candidates", path)
	case len(c.X) != len(c.Z):
		return nil, nil, fmt.Errorf("%s has %d rows in x, but %d targets in z", path, len(c.X), len(c.Z))
	}
	t, trees := &Table{Modulus: c.M}, make([]Tree, len(c.Candidates))
	for i, x := range c.X {
		t.Rows = append(t.Rows, Row{lists.Map(x, func(d digit) uint8 { return uint8(d) }), uint8(c.Z[i])})
	}
	for i, candidate := range c.Candidates {
		if candidate.Tree == nil {
			return nil, nil, fmt.Errorf(`%s: candidate %d has no key "tree"`, path, i+1)
		}
		decoder := json.NewDecoder(bytes.NewReader(candidate.Tree))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&trees[i]); err != nil {
			return nil, nil, fmt.Errorf("%s: tree %d: %w; a node has the keys const, coeffs and children", path, i+1, err)
		}
	}
	return t, trees, nil
}
