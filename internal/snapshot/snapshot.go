// Package snapshot turns graphs of the IR and of plans into bytes and back. Unlike encoding/gob it keeps
// the identity of pointers, which is what makes a variable one variable, and it allows cycles.
//
// The format follows the Go types and has no version: only the binary that wrote a snapshot may read it.
package snapshot

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// statements lists the types that an interface may hold, by their numbers.
var statements = []any{
	nil, &ir.Sweep{}, &ir.Let{}, &ir.Declare{}, &ir.Repeat{}, &ir.If{}, &ir.Call{}, &ir.Assert{}, &ir.Swap{},
	&loop.Comment{}, &loop.Define{}, &loop.Assign{}, &loop.Array{}, &loop.Store{}, &loop.Do{}, &loop.For{}, &loop.If{},
	&loop.Break{}, &loop.Return{}, &loop.Call{}, &loop.Swap{}, &loop.Alloc{}, &loop.Release{}, &loop.Parallel{},
	&loop.Launch{}, &loop.Fail{}, &loop.Poll{},
}

// Encode returns all that value holds and points to. Equal graphs give equal bytes. It fails on
// maps, functions, unexported fields and unknown statements.
func Encode(value any) ([]byte, error) {
	e := encoder{seen: map[any]uint64{}}
	e.value(reflect.ValueOf(value))
	return e.bytes, e.err
}

type encoder struct {
	bytes []byte
	// seen numbers the pointers from 1, in order of first appearance.
	seen map[any]uint64
	err  error
}

func (e *encoder) number(n uint64) { e.bytes = binary.AppendUvarint(e.bytes, n) }

func (e *encoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanInterface():
		e.err = fmt.Errorf("an unexported %s cannot be stored", v.Type())
	case v.CanInt():
		e.number(uint64(v.Int()))
	case v.CanUint():
		e.number(v.Uint())
	case v.CanFloat():
		e.number(math.Float64bits(v.Float()))
	case kind == reflect.Bool:
		e.number(uint64(ir.Truth(v.Bool()).Value.Int))
	case kind == reflect.String:
		e.number(uint64(v.Len()))
		e.bytes = append(e.bytes, v.String()...)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			e.value(v.Field(i))
		}
	case kind != reflect.Array && v.IsZero():
		e.number(0)
	case kind == reflect.Slice || kind == reflect.Array:
		e.number(uint64(v.Len()))
		for i := range v.Len() {
			e.value(v.Index(i))
		}
	case kind == reflect.Pointer:
		e.pointer(v)
	case kind == reflect.Interface:
		e.statement(v.Elem())
	default:
		e.err = fmt.Errorf("a %s cannot be stored", v.Type())
	}
}

func (e *encoder) pointer(v reflect.Value) {
	if n, ok := e.seen[v.Interface()]; ok {
		e.number(n)
		return
	}
	n := uint64(len(e.seen) + 1)
	e.seen[v.Interface()] = n
	e.number(n)
	e.value(v.Elem())
}

func (e *encoder) statement(v reflect.Value) {
	for n, known := range statements {
		if reflect.TypeOf(known) == v.Type() {
			e.number(uint64(n))
			e.value(v)
			return
		}
	}
	e.err = fmt.Errorf("a %s cannot be stored", v.Type())
}

// Decode returns the value that [Encode] made bytes from. They must be whole and unchanged.
func Decode[T any](bytes []byte) (value T) {
	d := decoder{bytes: bytes}
	d.value(reflect.ValueOf(&value).Elem())
	return value
}

type decoder struct {
	bytes    []byte
	pointers []reflect.Value
}

func (d *decoder) value(v reflect.Value) {
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
		return
	}
	n, length := binary.Uvarint(d.bytes)
	d.bytes = d.bytes[length:]
	switch kind := v.Kind(); {
	case n == 0:
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(n))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(string(d.bytes[:n]))
		d.bytes = d.bytes[n:]
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), int(n), int(n)))
		}
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case kind == reflect.Interface:
		statement := reflect.New(reflect.TypeOf(statements[n])).Elem()
		d.value(statement)
		v.Set(statement)
	case int(n) <= len(d.pointers):
		v.Set(d.pointers[n-1])
	default:
		pointer := reflect.New(v.Type().Elem())
		d.pointers = append(d.pointers, pointer)
		v.Set(pointer)
		d.value(pointer.Elem())
	}
}
