// Package forest learns which of some options is fastest for a shape.
//
// It is a forest of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) that regress the speeds
// of all options at once, each as a share of the best for its shape. Voting on winners would not know
// that an option which is always a close second is a better bet than one that wins or fails.
package forest

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

const (
	trees = 48
	// cuts is how many random cuts compete for each node.
	cuts = 12
	// mixedAxes is the most axes whose ratios and products are features.
	mixedAxes = 6
	// full is the share of the best option.
	full = 1000
)

// Forest is a trained chooser.
type Forest struct {
	// Shares holds, for each shape that it has learnt, each option's speed in thousandths of the best.
	Shares [][]int `json:"shares"`
	// Trees holds each tree's nodes, parents first. A node is a feature, a threshold and the place of the
	// child for values above that, the other child being next; or it is -1 and then rows of Shares.
	Trees [][][]int `json:"trees"`
}

const leaf = -1

// features describes a shape by logarithms, in 64ths: of each size, of the power of two that divides it,
// of the product of all, and of the ratio and the product of each pair.
func features(shape []int64) []int {
	x, volume := make([]int, 0, 2*len(shape)+1+mixedAxes*(mixedAxes-1)), 0
	for _, n := range shape {
		x = append(x, int(64*math.Log2(float64(max(n, 1)))))
		volume += x[len(x)-1]
	}
	for i := range min(len(shape), mixedAxes) {
		for j := range i {
			x = append(x, x[i]-x[j], x[i]+x[j])
		}
	}
	for _, n := range shape {
		x = append(x, min(bits.TrailingZeros64(uint64(n)), 12))
	}
	return append(x, volume)
}

// Train learns from the speed of each option on each shape. There is at least one of both.
func Train(shapes [][]int64, speeds [][]float64) *Forest {
	g, rows := grower{Forest: &Forest{}, random: rand.New(rand.NewPCG(1, 1))}, make([]int, len(shapes))
	for i, shape := range shapes {
		shares, best := make([]int, len(speeds[i])), max(slices.Max(speeds[i]), math.SmallestNonzeroFloat64)
		for option, speed := range speeds[i] {
			shares[option] = int(math.Round(speed / best * full))
		}
		rows[i], g.Shares, g.x = i, append(g.Shares, shares), append(g.x, features(shape))
	}
	for range trees {
		g.Trees = append(g.Trees, g.grow(nil, rows))
	}
	return g.Forest
}

type grower struct {
	*Forest
	x      [][]int
	random *rand.Rand
}

// grow appends the tree for some rows to nodes.
func (g *grower) grow(nodes [][]int, rows []int) [][]int {
	const fewest = 4 // rows worth cutting, since each is a noisy measurement
	var node, below, above []int
	gain := g.purity(rows) + 1e-6
	for try := 0; try < cuts && len(rows) >= fewest; try++ {
		feature := g.random.IntN(len(g.x[0]))
		a, b := g.x[rows[g.random.IntN(len(rows))]][feature], g.x[rows[g.random.IntN(len(rows))]][feature]
		if a == b {
			continue
		}
		threshold := min(a, b) + g.random.IntN(max(a, b)-min(a, b))
		low := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return g.x[row][feature] > threshold })
		high := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return g.x[row][feature] <= threshold })
		if purity := g.purity(low) + g.purity(high); purity > gain {
			gain, node, below, above = purity, []int{feature, threshold, 0}, low, high
		}
	}
	if node == nil {
		return append(nodes, append([]int{leaf}, rows...))
	}
	nodes = g.grow(append(nodes, node), below)
	node[2] = len(nodes)
	return g.grow(nodes, above)
}

// purity rises as the squared error of describing rows by their mean falls.
func (g *grower) purity(rows []int) (sum float64) {
	for option := range g.Shares[0] {
		total := 0
		for _, row := range rows {
			total += g.Shares[row][option]
		}
		sum += float64(total) * float64(total)
	}
	return sum / float64(len(rows))
}

// Choose returns the option that is expected to be fastest. Of equals it takes the first.
func (f *Forest) Choose(shape []int64) int {
	x, votes := features(shape), make([]float64, len(f.Shares[0]))
	for _, nodes := range f.Trees {
		at := 0
		for nodes[at][0] != leaf {
			if node := nodes[at]; x[node[0]] > node[1] {
				at = node[2]
			} else {
				at++
			}
		}
		rows := nodes[at][1:]
		for _, row := range rows {
			for option, share := range f.Shares[row] {
				votes[option] += float64(share) / float64(len(rows))
			}
		}
	}
	return slices.Index(votes, slices.Max(votes))
}

// Fits reports whether f, which may come from a damaged file, can choose among so many options for shapes of so many axes.
func (f *Forest) Fits(axes, options int) bool {
	if f == nil || options == 0 || len(f.Shares) == 0 || slices.ContainsFunc(f.Shares, func(row []int) bool { return len(row) != options }) {
		return false
	}
	count := len(features(make([]int64, axes)))
	return !slices.ContainsFunc(f.Trees, func(nodes [][]int) bool {
		for at, node := range nodes {
			isLeaf := len(node) > 1 && node[0] == leaf && slices.Min(node[1:]) >= 0 && slices.Max(node[1:]) < len(f.Shares)
			isCut := len(node) == 3 && 0 <= node[0] && node[0] < count && at < node[2] && node[2] < len(nodes)
			if !isLeaf && !isCut {
				return true
			}
		}
		return len(nodes) == 0
	})
}
