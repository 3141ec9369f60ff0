package evolve

import (
	"encoding/json"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stencilc/stencilc/internal/input"
)

// maxJSONBytes is the limit on a case or a checkpoint.
const maxJSONBytes = 256 << 20

// ReadCase reads the arguments of [Score] from a JSON object. It has the modulus m, rows of bits x, their
// targets z, and a list of candidates that each have a tree.
func ReadCase(path string) (*Table, []Tree, error) {
	data, err := input.ReadFile(path, maxJSONBytes)
	if err != nil {
		return nil, nil, err
	}
	var c struct {
		M          int
		X          [][]uint8
		Z          []uint8
		Candidates []struct{ Tree Tree }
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
		t.Rows = append(t.Rows, Row{x, c.Z[i]})
	}
	for i, candidate := range c.Candidates {
		trees[i] = candidate.Tree
	}
	return t, trees, nil
}
