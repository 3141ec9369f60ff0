package runtime

import (
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/stencilc/stencilc/runtime/driver"
)

const (
	// A long copy goes in pieces, which so many cores at most fill or empty. Some more pieces are under way.
	pieceBytes, mostCores, sparePieces = 2 << 20, 8, 4
	// pinningPays is how many bytes a device copies in long runs before it pins memory, which takes about as long as they do.
	pinningPays = 64 << 20
)

// staging copies between Go's memory and a GPU's. A driver does that through pinned memory on one core, which is
// several times slower than the bus. Here the cores fill or empty pieces while one goroutine keeps the bus busy.
type staging struct {
	resource
	lock   sync.Mutex
	copied int
	pinned []byte
}

// piece is the pinned memory that holds the bytes of a copy from at on.
type piece struct {
	at     int
	pinned []byte
}

// A leg is half of a piece's way, and the number of goroutines that take pieces along it.
type leg struct {
	goroutines int
	move       func(piece)
}

func (d *Device) write(memory driver.Memory, offset int64, src []byte) (err error) {
	if !d.stages(len(src)) {
		return memory.Write(offset, src)
	}
	d.staging.relay(len(src), leg{mostCores, func(p piece) { copy(p.pinned, src[p.at:]) }}, leg{1, func(p piece) {
		if err == nil {
			err = memory.Write(offset+int64(p.at), p.pinned)
		}
	}})
	return err
}

func (d *Device) read(memory driver.Memory, offset int64, dst []byte) (err error) {
	if !d.stages(len(dst)) {
		return memory.Read(offset, dst)
	}
	d.staging.relay(len(dst), leg{1, func(p piece) {
		if err == nil {
			err = memory.Read(offset+int64(p.at), p.pinned)
		}
		if err != nil {
			clear(p.pinned) // which holds the cells of some other copy
		}
	}}, leg{mostCores, func(p piece) { copy(dst[p.at:], p.pinned) }})
	return err
}

// stages reports whether a copy of so many bytes goes through pinned memory, which it may allocate.
func (d *Device) stages(bytes int) bool {
	pinner, pins := d.driver.(driver.Pinner)
	if !pins || bytes < 2*pieceBytes {
		return false
	}
	s := &d.staging
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.copied += bytes; s.copied >= pinningPays && s.copied-bytes < pinningPays {
		var free func()
		s.pinned, free = pinner.Pin((min(goruntime.GOMAXPROCS(0), mostCores) + sparePieces) * pieceBytes)
		d.own(&s.resource, free)
	}
	return s.pinned != nil
}

// relay takes each piece of a copy along both legs.
func (s *staging) relay(bytes int, first, second leg) {
	s.lock.Lock()
	defer s.lock.Unlock()
	count := len(s.pinned) / pieceBytes
	empty, full := make(chan []byte, count), make(chan piece, count)
	for pinned := range slices.Chunk(s.pinned, pieceBytes) {
		empty <- pinned
	}
	var fillers, emptiers sync.WaitGroup
	for n := range first.goroutines {
		fillers.Go(func() {
			for at := n * pieceBytes; at < bytes; at += first.goroutines * pieceBytes {
				p := piece{at, (<-empty)[:min(pieceBytes, bytes-at)]}
				first.move(p)
				full <- p
			}
		})
	}
	for range second.goroutines {
		emptiers.Go(func() {
			for p := range full {
				second.move(p)
				empty <- p.pinned[:pieceBytes]
			}
		})
	}
	fillers.Wait()
	close(full)
	emptiers.Wait()
}
