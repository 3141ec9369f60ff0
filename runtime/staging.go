package runtime

import (
	goruntime "runtime"
	"sync"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/parallel"
	"github.com/stencilc/stencilc/runtime/driver"
)

const (
	// A long copy goes in pieces, along so many lanes at most. Each lane has a piece of pinned memory.
	pieceBytes, mostLanes = 2 << 20, 6
	// pinningPays is how many bytes a device copies in long runs before it pins memory, which takes about as long as they do.
	pinningPays = 32 << 20
)

// staging copies between Go's memory and a GPU's. A driver does that through pinned memory on one core, which is
// several times slower than the bus. Here the cores fill and empty pieces while others travel.
type staging struct {
	resource
	lock   sync.Mutex
	copied int
	pinned []byte
}

func (d *Device) write(memory driver.Memory, offset int64, src []byte) error {
	return d.inPieces(src, func(at int, cells, pinned []byte) error {
		if pinned != nil {
			cells = pinned[:copy(pinned, cells)]
		}
		return memory.Write(offset+int64(at), cells)
	})
}

func (d *Device) read(memory driver.Memory, offset int64, dst []byte) error {
	return d.inPieces(dst, func(at int, cells, pinned []byte) error {
		if pinned == nil {
			return memory.Read(offset+int64(at), cells)
		}
		err := memory.Read(offset+int64(at), pinned[:len(cells)])
		copy(cells, pinned)
		return err
	})
}

// inPieces calls move with each piece of cells and pinned memory that holds it, or else once with all of them and none.
func (d *Device) inPieces(cells []byte, move func(at int, cells, pinned []byte) error) error {
	pinner, pins := d.driver.(driver.Pinner)
	if !pins || len(cells) < 2*pieceBytes {
		return move(0, cells, nil)
	}
	s := &d.staging
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.copied += len(cells); s.copied >= pinningPays && s.copied-len(cells) < pinningPays {
		var free func()
		s.pinned, free = pinner.Pin(min(goruntime.GOMAXPROCS(0), mostLanes) * pieceBytes)
		d.own(&s.resource, free)
	}
	if s.pinned == nil {
		return move(0, cells, nil)
	}
	lanes := len(s.pinned) / pieceBytes
	share := arith.RoundUp(arith.CeilDiv(len(cells), lanes), pieceBytes)
	return parallel.Each(lanes, func(lane int) (err error) {
		for at := lane * share; at < min((lane+1)*share, len(cells)) && err == nil; at += pieceBytes {
			err = move(at, cells[at:min(at+pieceBytes, len(cells))], s.pinned[lane*pieceBytes:][:pieceBytes])
		}
		return err
	})
}
