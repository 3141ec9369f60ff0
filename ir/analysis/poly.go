package analysis

import (
	"cmp"
	"math/bits"
	"slices"
)

// atomID names an unknown integer within one prover. Zero names none.
type atomID uint16

// monomial is a product of atoms, in falling order and padded with zeros.
type monomial [4]atomID

type term struct {
	atoms monomial
	coef  int64
}

// poly is a sum of terms with nonzero coefficients, in falling order of monomial: the constant is last.
type poly []term

func constant(n int64) poly {
	if n == 0 {
		return nil
	}
	return poly{{coef: n}}
}

func single(x atomID) poly { return poly{{monomial{x}, 1}} }

// value returns the constant term, and whether there is no other.
func (p poly) value() (int64, bool) {
	if len(p) == 0 || p[len(p)-1].atoms[0] != 0 {
		return 0, len(p) == 0
	}
	return p[len(p)-1].coef, len(p) == 1
}

// split returns coef and rest such that p is coef*x + rest, and rest is free of x.
func (p poly) split(x atomID) (coef, rest poly) {
	for _, t := range p {
		i := slices.Index(t.atoms[:], x)
		if i < 0 {
			rest = append(rest, t)
			continue
		}
		copy(t.atoms[i:], t.atoms[i+1:])
		t.atoms[len(t.atoms)-1] = 0
		coef = append(coef, t)
	}
	return coef.sorted(), rest
}

// atoms lists the atoms of p, each once.
func (p poly) atoms() []atomID {
	var all []atomID
	for _, t := range p {
		for _, x := range t.atoms {
			if x != 0 && !slices.Contains(all, x) {
				all = append(all, x)
			}
		}
	}
	return all
}

// stride is the greatest common divisor of the coefficients, leaving out the constant term.
func (p poly) stride() int64 {
	var g int64
	for _, t := range p {
		if t.atoms[0] == 0 {
			break
		}
		for n := max(t.coef, -t.coef); n != 0; {
			g, n = n, g%n
		}
	}
	return g
}

// tightened divides p by its stride, rounding down. Over the integers that does not change p >= 0.
func (p poly) tightened() poly {
	g := p.stride()
	if g <= 1 {
		return p
	}
	p = slices.Clone(p)
	for i, t := range p {
		p[i].coef = (t.coef - (t.coef%g+g)%g) / g
	}
	return p.sorted()
}

// sorted puts p in order, in place, and joins like terms.
func (p poly) sorted() poly {
	slices.SortFunc(p, func(s, t term) int { return slices.Compare(t.atoms[:], s.atoms[:]) })
	joined := p[:0]
	for _, t := range p {
		if n := len(joined); n > 0 && joined[n-1].atoms == t.atoms {
			joined[n-1].coef += t.coef
		} else {
			joined = append(joined, t)
		}
	}
	return slices.DeleteFunc(joined, func(t term) bool { return t.coef == 0 })
}

// Limits that keep the arithmetic of polynomials exact and quick.
const (
	maxCoefBits = 55
	maxTerms    = 64
)

// ring does arithmetic on polynomials, and remembers whether a result passed the limits and so is wrong.
type ring struct{ overflowed bool }

func width(n int64) int { return bits.Len64(uint64(max(n, -n))) }

func (r *ring) checked(p poly) poly {
	if len(p) > maxTerms || slices.ContainsFunc(p, func(t term) bool { return width(t.coef) > maxCoefBits }) {
		r.overflowed = true
		return nil
	}
	return p
}

func (r *ring) add(p, q poly) poly { return r.checked(slices.Concat(p, q).sorted()) }

func (r *ring) plus(p poly, n int64) poly { return r.add(p, constant(n)) }

func (r *ring) sub(p, q poly) poly { return r.add(p, q.negated()) }

func (p poly) negated() poly {
	p = slices.Clone(p)
	for i := range p {
		p[i].coef = -p[i].coef
	}
	return p
}

func (r *ring) mul(p, q poly) poly {
	product := make(poly, 0, len(p)*len(q))
	for _, s := range p {
		for _, t := range q {
			var atoms [2 * len(monomial{})]atomID
			copy(atoms[copy(atoms[:], s.atoms[:]):], t.atoms[:])
			slices.SortFunc(atoms[:], func(x, y atomID) int { return cmp.Compare(y, x) })
			if atoms[len(monomial{})] != 0 || width(s.coef)+width(t.coef) > maxCoefBits+1 {
				r.overflowed = true
				return nil
			}
			product = append(product, term{monomial(atoms[:]), s.coef * t.coef})
		}
	}
	return r.checked(product.sorted())
}
