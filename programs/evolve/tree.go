// Package evolve searches for a tree of polynomials modulo M whose value tracks a target on rows of bits.
//
// A tree is scored by its coherence: the share of the pairs of rows, weighted by 2^-distance, on which it is
// wrong by the same amount. The population is data for a few kernels, so an epoch compiles nothing, and scores
// are integers, so a seed gives the same search on every device.
package evolve

import (
	"fmt"
	"strings"
)

// Tree is a candidate. Its value is (Const + Coeffs·x + left*right) mod M, and a leaf has no product.
type Tree struct {
	Const  int   `json:"const"`
	Coeffs []int `json:"coeffs"`
	// Children holds none or two.
	Children []Tree `json:"children,omitempty"`
}

// Value evaluates the tree on one row of bits.
func (t Tree) Value(x []uint8, modulus int) int {
	value := t.Const
	for k, c := range t.Coeffs {
		value += c * int(x[k])
	}
	if len(t.Children) > 0 {
		value += t.Children[0].Value(x, modulus) * t.Children[1].Value(x, modulus)
	}
	return value % modulus
}

// Nodes is the size of the tree.
func (t Tree) Nodes() int {
	n := 1
	for _, child := range t.Children {
		n += child.Nodes()
	}
	return n
}

// Formula spells the tree in terms of x0, x1 and so on, without the final reduction modulo M.
func (t Tree) Formula() string {
	terms := t.linearTerms("x%d")
	if len(t.Children) > 0 {
		terms = append(terms, fmt.Sprintf("(%s)*(%s)", t.Children[0].Formula(), t.Children[1].Formula()))
	}
	return sumOf(terms)
}

// Stencil returns the source of a kernel that evaluates the tree on each row of x.
func (t Tree) Stencil(modulus int) string {
	var body strings.Builder
	nodes := 0
	var define func(t Tree) string
	define = func(t Tree) string {
		terms := t.linearTerms("x[i, %d]")
		if len(t.Children) > 0 {
			terms = append(terms, define(t.Children[0])+" * "+define(t.Children[1]))
		}
		nodes++
		name := fmt.Sprint("node", nodes)
		fmt.Fprintf(&body, "        let %s = i64(%s) %% %d\n", name, sumOf(terms), modulus)
		return name
	}
	root := define(t)
	return fmt.Sprintf(`// A tree of polynomials modulo %d, found by stencilc evolve. Each row of x holds bits.
kernel evolved(x: i64[S, %d], y: i64[S]) {
    forall i in 0..S {
%s        y[i] = %s
    }
}
`, modulus, len(t.Coeffs), &body, root)
}

// linearTerms spells the terms that are not zero, with input as the format of an input's number.
func (t Tree) linearTerms(input string) []string {
	var terms []string
	if t.Const != 0 {
		terms = append(terms, fmt.Sprint(t.Const))
	}
	for k, c := range t.Coeffs {
		if c != 0 {
			terms = append(terms, multiple(c, fmt.Sprintf(input, k)))
		}
	}
	return terms
}

func multiple(c int, term string) string {
	if c == 1 {
		return term
	}
	return fmt.Sprint(c, "*", term)
}

func sumOf(terms []string) string {
	if len(terms) == 0 {
		return "0"
	}
	return strings.Join(terms, " + ")
}

func (t Tree) check(c coding) error {
	if len(t.Coeffs) != c.inputs {
		return fmt.Errorf("a node has %d coefficients, but the rows have %d bits", len(t.Coeffs), c.inputs)
	}
	for _, digit := range append([]int{t.Const}, t.Coeffs...) {
		if digit < 0 || digit >= c.modulus {
			return fmt.Errorf("a node holds %d, which is not from 0 to %d", digit, c.modulus-1)
		}
	}
	if n := len(t.Children); n != 0 && n != 2 {
		return fmt.Errorf("a node must have 0 or 2 children, not %d", n)
	}
	for _, child := range t.Children {
		if err := child.check(c); err != nil {
			return err
		}
	}
	return nil
}
