package evolve

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// maxTerms is the most terms of a polynomial that is worth expanding.
const maxTerms = 256

// polynomial gives the coefficient of each product of inputs that has one. The key is the big-endian bytes of
// the number whose bit k says that input k is a factor.
type polynomial map[string]int

// Polynomial multiplies the tree out. Inputs are bits, so x*x is x, and trees that agree on all rows give the
// same text. It reports false if the tree or a part of it has more than 256 terms.
func (t Tree) Polynomial(modulus int) (string, bool) {
	p := t.expand(modulus)
	if p == nil {
		return "", false
	}
	products := slices.SortedFunc(maps.Keys(p), func(a, b string) int {
		first, second := factors(a), factors(b)
		return cmp.Or(len(first)-len(second), slices.Compare(first, second))
	})
	terms := make([]string, len(products))
	for i, product := range products {
		var names []string
		for _, k := range factors(product) {
			names = append(names, fmt.Sprint("x", k))
		}
		if terms[i] = fmt.Sprint(p[product]); names != nil {
			terms[i] = multiple(p[product], strings.Join(names, "*"))
		}
	}
	return sumOf(terms), true
}

func inputsOf(product string) *big.Int { return new(big.Int).SetBytes([]byte(product)) }

func factors(product string) []int {
	var list []int
	inputs := inputsOf(product)
	for k := range inputs.BitLen() {
		if inputs.Bit(k) == 1 {
			list = append(list, k)
		}
	}
	return list
}

// expand returns nil if there are too many terms.
func (t Tree) expand(modulus int) polynomial {
	p := polynomial{}
	add := func(inputs *big.Int, c int) {
		product := string(inputs.Bytes())
		if p[product] = (p[product] + c) % modulus; p[product] == 0 {
			delete(p, product)
		}
	}
	add(new(big.Int), t.Const)
	for k, c := range t.Coeffs {
		add(new(big.Int).SetBit(new(big.Int), k, 1), c)
	}
	if len(t.Children) > 0 {
		left, right := t.Children[0].expand(modulus), t.Children[1].expand(modulus)
		if left == nil || right == nil {
			return nil
		}
		for a, ca := range left {
			for b, cb := range right {
				inputs := inputsOf(a)
				add(inputs.Or(inputs, inputsOf(b)), ca*cb)
			}
		}
	}
	if len(p) > maxTerms {
		return nil
	}
	return p
}
