package mpi

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
	"github.com/stencilc/stencilc/runtime"
)

// Collect gives the first rank the cells of a box in a field of the source, in row-major order. The box has counts[i]
// cells from first[i] along each axis, and there is at least one axis. The other ranks get nothing.
func (p *Part) Collect(call *runtime.Call, f *ir.Field, first, counts []int64) (cells []byte, err error) {
	shares, isFirst := p.rank.Shares(f)
	size := int64(f.Elem.Size())
	send, receive := link.Message{Kind: link.Send, Run: size}, link.Message{Kind: link.Receive, Peer: int64(p.world.Rank), Idle: true, Run: size}
	kept, packed := size, size // the strides in this rank's part, and in the box
	for axis, s := range slices.Backward(shares) {
		lo := max(s.First, first[axis])
		count := max(min(s.First+s.Count, first[axis]+counts[axis])-lo, 0)
		send.Offset, receive.Offset = send.Offset+(s.Offset+lo-s.First)*kept, receive.Offset+(lo-first[axis])*packed
		if axis == len(shares)-1 {
			send.Run, receive.Run = count*size, count*size
		} else {
			send.Levels = slices.Insert(send.Levels, 0, link.Level{Count: count, Stride: kept})
			receive.Levels = slices.Insert(receive.Levels, 0, link.Level{Count: count, Stride: packed})
		}
		kept, packed = kept*s.Extent, packed*counts[axis]
	}
	if !isFirst {
		send.Run, receive.Run = 0, 0
	}
	receives, err := Gather(p.world, receive)
	if err != nil {
		return nil, err
	}
	if p.world.Rank > 0 {
		receives, packed = nil, 0
	}
	if err := pages.Need(packed, "collecting field "+f.Name); err != nil {
		return nil, err
	}
	cells = make([]byte, packed)
	post := func(m link.Message, cells []byte) error {
		if m.Bytes() == 0 {
			return nil
		}
		return p.world.Post(m, cells)
	}
	err = call.Buffer(f.Name).View(func(own []byte) error { return post(send, own) })
	for _, m := range receives {
		err = cmp.Or(err, post(m, cells))
	}
	if err == nil {
		err = p.world.Post(link.Message{Kind: link.Wait}, nil)
	}
	return cells, p.world.Sync(err)
}
