package evolve

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/input"
)

const (
	checkpointFormat  = "stencilc evolve checkpoint"
	checkpointVersion = 1
)

// envelope is a checkpoint file. Its fields mean the same in every version.
type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	SHA256  string          `json:"sha256"`
	State   json.RawMessage `json:"state"`
}

// state is all that later epochs depend on, since each draws its random numbers from the seed and its own number.
type state struct {
	Options Options `json:"options"`
	// Rows is a digest of the rows and the modulus.
	Rows  string `json:"rows"`
	Epoch int    `json:"epoch"`
	// Digits and Inner describe each node of the survivors, in the order of a forest.
	Digits []byte `json:"digits"`
	Inner  []byte `json:"inner"`
}

var errDamaged = errors.New("the checkpoint is damaged")

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (t *Table) digest() string {
	data := fmt.Appendln(nil, t.Modulus, len(t.Rows))
	for _, r := range t.Rows {
		data = append(append(data, r.X...), r.Z)
	}
	return digest(data)
}

// Save writes a checkpoint. If it fails or is killed, the file stays as it was.
func (s *Search) Save(path string) error {
	inner := make([]byte, len(s.survivors.child))
	for n, left := range s.survivors.child {
		inner[n] = byte(min(left, 1))
	}
	body, err := json.Marshal(state{s.options, s.problem.digest(), s.epoch, s.survivors.digits, inner})
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{checkpointFormat, checkpointVersion, digest(body), body})
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, append(data, '\n'))
}

// Resume goes on from a checkpoint, which must be of the same rows and options. The device may be another.
func (s *Search) Resume(ctx context.Context, path string) error {
	data, err := input.ReadFile(path, maxJSONBytes+arith.RoundUp(s.mostSaved(), 1<<20))
	if err != nil {
		return err
	}
	saved, err := decodeCheckpoint(data)
	if err == nil {
		err = s.restore(ctx, saved)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// mostSaved is how many bytes of a checkpoint the nodes of this search can take.
func (s *Search) mostSaved() int64 {
	nodes := s.options.Survivors * s.options.MaxNodes
	return int64(base64.StdEncoding.EncodedLen(nodes * (s.problem.coding().stride() + 1)))
}

func decodeCheckpoint(data []byte) (*state, error) {
	var (
		e     envelope
		saved state
	)
	switch {
	case json.Unmarshal(data, &e) != nil || e.Format != checkpointFormat:
		return nil, errors.New("this is not a whole checkpoint of stencilc evolve")
	case e.Version != checkpointVersion:
		return nil, fmt.Errorf("the checkpoint has format version %d, and this stencilc reads version %d", e.Version, checkpointVersion)
	case digest(e.State) != e.SHA256 || json.Unmarshal(e.State, &saved) != nil || saved.Epoch < 0:
		return nil, errDamaged
	}
	return &saved, nil
}

func (s *Search) restore(ctx context.Context, saved *state) error {
	if o := saved.Options; o != s.options {
		return fmt.Errorf("the checkpoint is of another search, with seed %d, %d survivors, %d offspring, at most %d nodes and keep-clones %t",
			o.Seed, o.Survivors, o.Offspring, o.MaxNodes, o.KeepClones)
	}
	if saved.Rows != s.problem.digest() {
		return errors.New("the checkpoint was bred on other rows, or with another modulus")
	}
	survivors, ok := saved.forest(s.problem.coding())
	if !ok {
		return errDamaged
	}
	return s.adopt(ctx, survivors, saved.Epoch)
}

// forest returns the survivors, and whether they are well formed.
func (saved *state) forest(c coding) (*forest, bool) {
	if len(saved.Digits) != len(saved.Inner)*c.stride() {
		return nil, false
	}
	f := &forest{}
	f.reset(c, saved.Options.Survivors)
	owners := make([]int32, f.trees())
	for i := range owners {
		owners[i] = int32(i)
	}
	for n, inner := range saved.Inner {
		node := f.push(saved.Digits[n*c.stride():][:c.stride()])
		if n >= len(owners) || !c.packed() && int(slices.Max(node)) >= c.modulus {
			return nil, false
		}
		if inner != 0 {
			f.branch(owners[n], len(owners))
			owners = append(owners, owners[n], owners[n])
		}
	}
	return f, len(owners) == len(saved.Inner) && int(slices.Max(f.sizes)) <= saved.Options.MaxNodes
}
