package cuda

import (
	"errors"
	"time"
	"unsafe"

	"github.com/stencilc/stencilc/runtime/driver"
)

// stopwatch times calls between two events.
type stopwatch struct {
	*device
	start, stop uintptr
	// filler is written before each call. That empties the cache, and lasts until the launches have been queued.
	filler *memory
	bytes  int64
}

// Stopwatch implements [driver.Timekeeper].
func (d *device) Stopwatch() (driver.Stopwatch, error) {
	const caches = 5
	w := &stopwatch{device: d, bytes: caches * d.info.Hardware.CacheBytes}
	filler, err := d.Alloc(w.bytes)
	if err != nil {
		return nil, err
	}
	w.filler = filler.(*memory)
	create := func(event *uintptr) error { return d.call(d.EventCreate, uintptr(unsafe.Pointer(event)), 0) }
	if err := d.do(func() error { return errors.Join(create(&w.start), create(&w.stop)) }); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *stopwatch) Time(run func() error) (time.Duration, error) {
	err := w.do(func() error {
		w.finishLine = w.stop
		return errors.Join(w.call(w.MemsetD8Async, w.filler.address, 0, uintptr(w.bytes), w.stream), w.call(w.EventRecord, w.start, w.stream))
	})
	if err == nil {
		err = run()
	}
	var milliseconds float32
	err = w.do(func() error {
		if w.finishLine = 0; err != nil {
			return err
		}
		return w.call(w.EventElapsedTime, uintptr(unsafe.Pointer(&milliseconds)), w.start, w.stop)
	})
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

func (w *stopwatch) Close() {
	w.destroy(w.EventDestroy, w.start)
	w.destroy(w.EventDestroy, w.stop)
	w.filler.Free()
}
