package evolve

import (
	"math/bits"
	"math/rand/v2"
)

// chance is a probability in units of 2^-32. Integers keep a search the same on every machine.
type chance uint32

// dice is a stream of random numbers that depends only on what it was made from.
type dice struct{ rand.PCG }

func newDice(seed uint64, epoch, stream int) dice {
	mix := rand.NewPCG(seed, uint64(epoch)<<32|uint64(stream))
	return dice{*rand.NewPCG(mix.Uint64(), mix.Uint64())}
}

// below draws from 0 to n-1.
func (d *dice) below(n int) int {
	high, _ := bits.Mul64(d.Uint64(), uint64(n))
	return int(high)
}

// fraction draws p*U, where U is uniform from 0 to 1.
func (d *dice) fraction(p chance) chance { return chance(d.Uint64() >> 32 * uint64(p) >> 32) }

// happens draws one event at the rate p*U, which is one at the rate p/2.
func (d *dice) happens(p chance) bool { return chance(d.Uint64()) < p/2 }

// bud is a node that a brood has yet to make.
type bud struct {
	// parent is the node to mutate, or newborn.
	parent, tree int32
	strength     chance
}

const newborn = -1

// brood is a batch of mutants. It makes them all together, a depth at a time, which is the order of a forest.
type brood struct {
	forest
	dice
	queue []bud
	// room is how many nodes each tree may still gain.
	room []int32
}

// breed replaces the brood by the mutants first..first+count. Mutant m comes from tree m of parents, counted
// round and round. None has more than maxNodes.
func (b *brood) breed(parents *forest, first, count, maxNodes int) {
	b.reset(parents.coding, count)
	b.queue, b.room = b.queue[:0], b.room[:0]
	for i := range count {
		parent := (first + i) % parents.trees()
		b.queue = append(b.queue, bud{int32(parent), int32(i), chance(b.Uint64())})
		b.room = append(b.room, int32(maxNodes)-parents.sizes[parent])
	}
	zero := make([]uint8, b.stride())
	for n := 0; n < len(b.queue); n++ {
		if next := b.queue[n]; next.parent == newborn {
			b.create(next, b.push(zero))
		} else {
			b.mutate(next, b.push(parents.node(next.parent)), parents.child[next.parent])
		}
	}
}

// mutate changes the copy of a node whose left child was the given one.
func (b *brood) mutate(at bud, node []uint8, left int32) {
	p := at.strength
	if b.happens(p) {
		b.add(node, 0, b.below(b.modulus))
	}
	b.scatter(node, b.fraction(p))
	switch reshaped := b.happens(p); {
	case left == 0 && reshaped:
		b.grow(at.tree, p, p)
	case left != 0 && !reshaped:
		b.branch(at.tree, len(b.queue))
		b.queue = append(b.queue, bud{left, at.tree, p}, bud{left + 1, at.tree, p})
	}
}

// create fills in a new node, which has at least one coefficient.
func (b *brood) create(at bud, node []uint8) {
	p := at.strength
	b.add(node, 0, b.below(b.modulus))
	b.scatter(node, b.fraction(p))
	if forced := 1 + b.below(b.inputs); b.digit(node, forced) == 0 {
		b.add(node, forced, 1+b.below(b.modulus-1))
	}
	if b.happens(p) {
		b.grow(at.tree, b.fraction(p), b.fraction(p))
	}
}

// scatter changes each coefficient at the given rate.
func (b *brood) scatter(node []uint8, rate chance) {
	if !b.packed() {
		for k := 1; k <= b.inputs; k++ {
			if chance(b.Uint64()) < rate {
				b.add(node, k, 1+b.below(b.modulus-1))
			}
		}
		return
	}
	// One draw serves two bits, and the borrow of a subtraction stands in for a branch that cannot be predicted.
	var draw uint64
	for k := 1; k <= b.inputs; k++ {
		if draw >>= 32; k&1 == 1 {
			draw = b.Uint64()
		}
		node[k>>3] ^= uint8((uint64(uint32(draw))-uint64(rate))>>63) << (k & 7)
	}
}

// grow gives the last node two new children of the given strengths, if its tree has room.
func (b *brood) grow(tree int32, left, right chance) {
	if b.room[tree] >= 2 {
		b.room[tree] -= 2
		b.branch(tree, len(b.queue))
		b.queue = append(b.queue, bud{newborn, tree, left}, bud{newborn, tree, right})
	}
}
