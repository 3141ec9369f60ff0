package traffic

import "math"

// cursor walks through the iterations of a nest, and starts again after the last.
type cursor struct {
	nest *Nest
	// counts and at are the loops' whole counts and present steps.
	counts, at []int64
	// rows is each access's offset at the start of the innermost loop.
	rows []float64
}

func newCursor(n *Nest) *cursor {
	c := &cursor{nest: n, at: make([]int64, len(n.Loops)), rows: make([]float64, len(n.Accesses))}
	for _, l := range n.Loops {
		c.counts = append(c.counts, int64(min(math.Round(l.Count), 1<<60)))
	}
	c.startRow()
	return c
}

// advance moves on by at most count iterations, stopping at the start of a row, and returns how many it passed.
func (c *cursor) advance(count int64) int64 {
	inner := len(c.at) - 1
	count = min(count, c.counts[inner]-c.at[inner])
	c.at[inner] += count
	if c.at[inner] < c.counts[inner] {
		return count
	}
	for l := inner; l >= 0 && c.at[l] == c.counts[l]; l-- {
		c.at[l] = 0
		if l > 0 {
			c.at[l-1]++
		}
	}
	c.startRow()
	return count
}

func (c *cursor) startRow() {
	for i, a := range c.nest.Accesses {
		c.rows[i] = a.Offset
		for l, step := range c.at[:len(c.at)-1] {
			c.rows[i] += float64(step) * a.Strides[l]
		}
	}
}

// offset is the place in its array of an access's present cell.
func (c *cursor) offset(access int) float64 {
	a, inner := &c.nest.Accesses[access], len(c.at)-1
	offset := c.rows[access] + float64(c.at[inner])*a.Strides[inner]
	if a.Jumps == 0 {
		return offset
	}
	// The accesses to one array jump together, as those around one gathered position do.
	hash := uint64(a.Array)
	for _, step := range c.at[:a.Jumps] {
		hash = (hash + uint64(step) + 1) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	bytes := max(c.nest.Arrays[a.Array].Bytes, a.Cell)
	return math.Mod(offset+float64(hash>>16)*a.Cell, bytes)
}
