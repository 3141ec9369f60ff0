// Package precision tells apart the two types that a transform can have.
package precision

import "reflect"

// Complex is the type of a cell.
type Complex interface{ ~complex64 | ~complex128 }

// CellBytes is the size of a cell.
func CellBytes[T Complex]() int { return int(reflect.TypeFor[T]().Size()) }

// Single reports whether the parts of a cell are float32.
func Single[T Complex]() bool { return reflect.TypeFor[T]().Kind() == reflect.Complex64 }
