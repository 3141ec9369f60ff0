package evolve

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
)

// The limits of a problem.
const (
	MaxBits    = 4096
	MaxModulus = 256
	// MaxSamples bounds the rows to breed on. The weights of their pairs take memory that grows with its square.
	MaxSamples = 16384
)

// hashTrials is how many unseen rows test a tree that was bred on a hash, if there are that many.
const hashTrials = 4096

// Row is some bits, one to a byte, and the digit that a tree should give for them.
type Row struct {
	X []uint8
	Z uint8
}

// Table is rows of one width, with targets below Modulus.
type Table struct {
	Modulus int
	Rows    []Row
	// Legend says which columns of a file the inputs and the output came from.
	Legend string
}

// Problem is the rows to breed on, and others on which to test the winner.
type Problem struct {
	Table
	Unseen []Row
}

// Hash returns the first byte of the SHA-256 of x, modulo M. The bits are packed eight to a byte, the first
// highest, and zeros fill the last byte.
func Hash(x []uint8, modulus int) uint8 {
	message := make([]byte, arith.CeilDiv(len(x), 8))
	for k, bit := range x {
		message[k/8] |= bit << (7 - k%8)
	}
	return uint8(int(sha256.Sum256(message)[0]) % modulus)
}

// HashProblem draws so many samples of random bits, with replacement, whose target is their [Hash].
func HashProblem(bits, modulus, samples int, seed uint64) (*Problem, error) {
	if err := checkSizes(bits, modulus, samples); err != nil {
		return nil, err
	}
	d := newDice(seed, 0, 0)
	draw := func() Row {
		x := make([]uint8, bits)
		for k := range x {
			x[k] = uint8(d.below(2))
		}
		return Row{x, Hash(x, modulus)}
	}
	p, taken := &Problem{Table: Table{Modulus: modulus}}, map[string]bool{}
	for range samples {
		r := draw()
		p.Rows, taken[string(r.X)] = append(p.Rows, r), true
	}
	for len(p.Unseen) < hashTrials && len(taken) < 1<<min(bits, 30) {
		if r := draw(); !taken[string(r.X)] {
			p.Unseen, taken[string(r.X)] = append(p.Unseen, r), true
		}
	}
	return p, nil
}

// Split sets aside a random share of the distinct inputs, with all their rows, and breeds on at most so many
// samples of the other rows.
func (t *Table) Split(holdout float64, samples int, seed uint64) (*Problem, error) {
	if !(holdout >= 0 && holdout < 1) {
		return nil, fmt.Errorf("the share to hold out must be at least 0 and below 1, not %g", holdout)
	}
	var groups [][]Row
	for _, r := range t.sorted().Rows {
		if last := len(groups) - 1; last >= 0 && bytes.Equal(groups[last][0].X, r.X) {
			groups[last] = append(groups[last], r)
		} else {
			groups = append(groups, []Row{r})
		}
	}
	d := newDice(seed, 0, 0)
	shuffle(&d, groups)
	held := min(int(math.Round(holdout*float64(len(groups)))), max(len(groups)-2, 0))
	rest := slices.Concat(groups[held:]...)
	shuffle(&d, rest)
	bred := max(min(samples, len(rest)), 0)
	p := &Problem{Table{t.Modulus, rest[:bred], t.Legend}, slices.Concat(groups[:held]...)}
	taken := map[string]bool{}
	for i, r := range rest {
		if i < bred {
			taken[string(r.X)] = true
		} else if !taken[string(r.X)] {
			p.Unseen = append(p.Unseen, r)
		}
	}
	return p, p.check()
}

func shuffle[T any](d *dice, items []T) {
	for i := range items {
		j := d.below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

func (t *Table) coding() coding {
	if len(t.Rows) == 0 {
		return coding{modulus: t.Modulus}
	}
	return coding{len(t.Rows[0].X), t.Modulus}
}

// words is how many words hold a bit for each row.
func (t *Table) words() int { return arith.CeilDiv(len(t.Rows), 64) }

func (t *Table) sorted() *Table {
	rows := slices.SortedStableFunc(slices.Values(t.Rows), func(a, b Row) int { return bytes.Compare(a.X, b.X) })
	return &Table{Modulus: t.Modulus, Rows: rows}
}

// residuals counts the rows on which the target exceeds the tree's value by 0, by 1 and so on.
func (t *Table) residuals(tree Tree) []int {
	counts := make([]int, t.Modulus)
	for _, r := range t.Rows {
		counts[(int(r.Z)+t.Modulus-tree.Value(r.X, t.Modulus))%t.Modulus]++
	}
	return counts
}

// accuracy is the share of the rows on which the tree is right.
func (t *Table) accuracy(tree Tree) float64 {
	return float64(t.residuals(tree)[0]) / float64(len(t.Rows))
}

func checkSizes(bits, modulus, samples int) error {
	if err := within("the number of samples", samples, 2, MaxSamples); err != nil {
		return err
	}
	if err := within("the number of bits", bits, 1, MaxBits); err != nil {
		return err
	}
	return within("the modulus", modulus, 2, MaxModulus)
}

func within(what string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, least, most, n)
	}
	return nil
}

// checkSample fails unless trees can be scored on t.
func (t *Table) checkSample() error {
	if err := checkSizes(t.coding().inputs, t.Modulus, len(t.Rows)); err != nil {
		return err
	}
	return t.coding().checkRows("row", t.Rows)
}

func (p *Problem) check() error {
	if err := p.checkSample(); err != nil {
		return err
	}
	return p.coding().checkRows("unseen row", p.Unseen)
}

func (c coding) checkRows(what string, rows []Row) error {
	for i, r := range rows {
		switch {
		case len(r.X) != c.inputs:
			return fmt.Errorf("%s %d has %d bits, not %d", what, i+1, len(r.X), c.inputs)
		case slices.Max(r.X) > 1:
			return fmt.Errorf("%s %d has the input %d, which is not a bit", what, i+1, slices.Max(r.X))
		case int(r.Z) >= c.modulus:
			return fmt.Errorf("%s %d has the output %d, which is not below the modulus %d", what, i+1, r.Z, c.modulus)
		}
	}
	return nil
}
