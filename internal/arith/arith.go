// Package arith holds the arithmetic on Go's own numbers that its library lacks.
package arith

import "math"

// Product multiplies the extents of a shape. That of none is 1.
func Product[T int | int64 | float64](extents []T) T {
	product := T(1)
	for _, n := range extents {
		product *= n
	}
	return product
}

// CeilDiv is how many pieces of a positive size hold n, which is not negative.
func CeilDiv[T int | int64](n, size T) T { return (n + size - 1) / size }

// RoundUp is the least multiple of unit that holds n.
func RoundUp[T int | int64](n, unit T) T { return CeilDiv(n, unit) * unit }

// IsFinite reports whether x is neither infinite nor a NaN.
func IsFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
