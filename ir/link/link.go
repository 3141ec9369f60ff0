// Package link is how a kernel that runs on several ranks talks to the others. Such a kernel calls an
// [ir.Kernel] that is marked Message, and whatever runs it hands each such call to a [Link].
package link

import (
	"context"
	"errors"
	"iter"
)

// Kind says what a message does.
type Kind int64

// The kinds. Send and Receive only start a transfer, and Wait completes all that have been started.
// Transfers between two ranks are matched in the order in which they were started.
const (
	Send Kind = iota
	Receive
	Wait
)

// Message is some evenly spaced runs of a field's bytes, and what to do with them.
type Message struct {
	Kind Kind
	Peer int64
	// Idle promises that the kernel leaves the bytes alone until the next Wait, so that they need no copy.
	Idle bool
	// Offset is where the first run starts, and Run the length of each.
	Offset, Run int64
	// Levels repeat the run, outermost first. The two ends of a transfer differ only in Offset and the strides.
	Levels []Level
}

// Level is Count repetitions, Stride bytes apart.
type Level struct{ Count, Stride int64 }

// headWords is the number of words before the levels.
const headWords = 5

// Parse reads the sizes of a call, which are the fields of a [Message] in order.
func Parse(words []int64) Message {
	m := Message{Kind: Kind(words[0]), Peer: words[1], Idle: words[2] != 0, Offset: words[3], Run: words[4]}
	for rest := words[headWords:]; len(rest) > 0; rest = rest[2:] {
		m.Levels = append(m.Levels, Level{rest[0], rest[1]})
	}
	return m
}

// Words is the inverse of [Parse].
func (m Message) Words() []int64 {
	words := []int64{int64(m.Kind), m.Peer, 0, m.Offset, m.Run}
	if m.Idle {
		words[2] = 1
	}
	for _, l := range m.Levels {
		words = append(words, l.Count, l.Stride)
	}
	return words
}

// Bytes is the length of all the runs together.
func (m Message) Bytes() int64 {
	bytes := m.Run
	for _, l := range m.Levels {
		bytes *= l.Count
	}
	return bytes
}

// End is the offset just past the last run, or 0 if there are no bytes.
func (m Message) End() int64 {
	if m.Bytes() == 0 {
		return 0
	}
	end := m.Offset + m.Run
	for _, l := range m.Levels {
		end += (l.Count - 1) * l.Stride
	}
	return end
}

// Runs yields the offset of each run: in a buffer that holds them end to end, and in the field.
func (m Message) Runs() iter.Seq2[int64, int64] {
	return func(yield func(packed, offset int64) bool) {
		for packed := int64(0); packed < m.Bytes(); packed += m.Run {
			offset, rest := m.Offset, packed/m.Run
			for i := len(m.Levels) - 1; i >= 0; i-- {
				offset, rest = offset+rest%m.Levels[i].Count*m.Levels[i].Stride, rest/m.Levels[i].Count
			}
			if !yield(packed, offset) {
				return
			}
		}
	}
}

// Packed returns m for an idle buffer that holds its runs end to end.
func (m Message) Packed() Message {
	packed := Message{Kind: m.Kind, Peer: m.Peer, Idle: true, Run: m.Run, Levels: make([]Level, len(m.Levels))}
	for i, stride := len(m.Levels)-1, m.Run; i >= 0; i-- {
		packed.Levels[i], stride = Level{m.Levels[i].Count, stride}, stride*m.Levels[i].Count
	}
	return packed
}

// Link carries the messages of one rank.
type Link interface {
	// Post carries out m on the cells of a field. An error stops the kernel.
	Post(m Message, cells []byte) error
}

type key struct{}

// With returns a context under which kernels post their messages to l.
func With(ctx context.Context, l Link) context.Context { return context.WithValue(ctx, key{}, l) }

// Post hands m to the link of ctx.
func Post(ctx context.Context, m Message, cells []byte) error {
	l, ok := ctx.Value(key{}).(Link)
	if !ok {
		return errors.New("internal error: a part of a split kernel runs without a link to the others")
	}
	return l.Post(m, cells)
}
