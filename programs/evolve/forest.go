package evolve

import (
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
)

// coding says how a node's digits lie in bytes. Digit 0 is the constant, and the coefficients follow.
type coding struct{ inputs, modulus int }

// packed says that a digit is a bit, rather than a byte.
func (c coding) packed() bool { return c.modulus == 2 }

// stride is the number of bytes in a node.
func (c coding) stride() int {
	if c.packed() {
		return 4 * arith.CeilDiv(c.inputs+1, 32)
	}
	return c.inputs + 1
}

func (c coding) digit(node []uint8, k int) int {
	if c.packed() {
		return int(node[k>>3] >> (k & 7) & 1)
	}
	return int(node[k])
}

// add adds n, which is below the modulus, to digit k.
func (c coding) add(node []uint8, k, n int) {
	if c.packed() {
		node[k>>3] ^= uint8(n) << (k & 7)
	} else {
		node[k] = uint8((int(node[k]) + n) % c.modulus)
	}
}

// forest holds many trees as the kernels read them: all the roots, then all their children, and so on.
type forest struct {
	coding
	digits []uint8
	// child is each node's left child, which the right one follows. It is 0 for a leaf.
	child []int32
	// sizes is the number of nodes in each tree.
	sizes []int32
}

// reset empties f for so many trees, and keeps its memory.
func (f *forest) reset(c coding, trees int) {
	f.coding, f.digits, f.child, f.sizes = c, f.digits[:0], f.child[:0], f.sizes[:0]
	for range trees {
		f.sizes = append(f.sizes, 1)
	}
}

func (f *forest) trees() int { return len(f.sizes) }

func (f *forest) node(n int32) []uint8 {
	stride := f.stride()
	return f.digits[int(n)*stride:][:stride]
}

// push appends a leaf with a copy of digits, and returns that copy.
func (f *forest) push(digits []uint8) []uint8 {
	f.digits, f.child = append(f.digits, digits...), append(f.child, 0)
	return f.digits[len(f.digits)-len(digits):]
}

// branch gives the last node, which is in the given tree, children from left on.
func (f *forest) branch(tree int32, left int) {
	f.child[len(f.child)-1] = int32(left)
	f.sizes[tree] += 2
}

// levels returns the first node of each depth followed by the number of nodes, and the most nodes of one depth.
func (f *forest) levels() (start []int64, widest int) {
	start = []int64{0}
	for from, to := 0, f.trees(); from < to; {
		start, widest = append(start, int64(to)), max(widest, to-from)
		end := to
		for _, left := range slices.Backward(f.child[from:to]) {
			if left != 0 {
				end = int(left) + 2
				break
			}
		}
		from, to = to, end
	}
	return start, widest
}

// origin is a node of some forest that is to become part of a tree of another.
type origin struct {
	forest     *forest
	node, tree int32
}

// gather fills f with copies of the trees at roots, which it uses as a queue and returns for reuse.
func (f *forest) gather(c coding, roots []origin) []origin {
	f.reset(c, len(roots))
	queue := roots
	for n := 0; n < len(queue); n++ {
		o := queue[n]
		f.push(o.forest.node(o.node))
		if left := o.forest.child[o.node]; left != 0 {
			f.branch(o.tree, len(queue))
			queue = append(queue, origin{o.forest, left, o.tree}, origin{o.forest, left + 1, o.tree})
		}
	}
	return queue[:0]
}

// plant returns the forest of trees that have been checked.
func plant(c coding, trees []Tree) *forest {
	type entry struct {
		*Tree
		tree int32
	}
	f, zero := &forest{}, make([]uint8, c.stride())
	f.reset(c, len(trees))
	var queue []entry
	for i := range trees {
		queue = append(queue, entry{&trees[i], int32(i)})
	}
	for n := 0; n < len(queue); n++ {
		e, node := queue[n], f.push(zero)
		c.add(node, 0, e.Const)
		for k, coeff := range e.Coeffs {
			c.add(node, k+1, coeff)
		}
		if len(e.Children) > 0 {
			f.branch(e.tree, len(queue))
			queue = append(queue, entry{&e.Children[0], e.tree}, entry{&e.Children[1], e.tree})
		}
	}
	return f
}

// tree returns the tree whose root is node n.
func (f *forest) tree(n int32) Tree {
	t := Tree{Const: f.digit(f.node(n), 0), Coeffs: make([]int, f.inputs)}
	for k := range t.Coeffs {
		t.Coeffs[k] = f.digit(f.node(n), k+1)
	}
	if left := f.child[n]; left != 0 {
		t.Children = []Tree{f.tree(left), f.tree(left + 1)}
	}
	return t
}
