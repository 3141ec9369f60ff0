package fft

import (
	"math"
	"slices"
)

// Smooth returns the least fast length that is no less than n: an even one whose prime factors are 2, 3 and 5.
func Smooth(n int) int {
	best := math.MaxInt
	for fives := 2; fives/5 <= max(n, 2); fives *= 5 {
		for threes := fives; threes/3 <= max(n, 2); threes *= 3 {
			length := threes
			for length < n {
				length *= 2
			}
			best = min(best, length)
		}
	}
	return best
}

// Fast returns n, unless it has a prime factor that no kernel for a fixed length takes. Then it returns [Smooth] of n.
func Fast(n int) int {
	if slices.ContainsFunc(primeFactors(n), func(p int) bool { return p > maxRadix }) {
		return Smooth(n)
	}
	return n
}

// primeFactors lists those of n in rising order.
func primeFactors(n int) []int {
	var factors []int
	for p := 2; p*p <= n; p++ {
		for ; n%p == 0; n /= p {
			factors = append(factors, p)
		}
	}
	if n > 1 {
		factors = append(factors, n)
	}
	return factors
}

// roots lists root(k, n) for each k.
func roots(n int) []complex128 {
	all := make([]complex128, n)
	for k := range all {
		all[k] = root(k, n)
	}
	return all
}

// root is exp(-2 pi i k / n).
func root(k, n int) complex128 {
	sin, cos := math.Sincos(-2 * math.Pi * float64((k+n/2)%n-n/2) / float64(n))
	return complex(cos, sin)
}
