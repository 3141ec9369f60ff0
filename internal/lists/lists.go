// Package lists holds what package slices lacks.
package lists

// Map returns f of each element.
func Map[E, F any](list []E, f func(E) F) []F {
	result := make([]F, len(list))
	for i, e := range list {
		result[i] = f(e)
	}
	return result
}

// As returns a copy of some numbers in another type.
func As[To, From int | int64 | float32 | float64](numbers []From) []To {
	result := make([]To, len(numbers))
	for i, x := range numbers {
		result[i] = To(x)
	}
	return result
}
