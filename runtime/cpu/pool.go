package cpu

import (
	"context"
	"runtime"
	"sync"
)

// OpenMP keeps a pool of threads for each thread that calls it, and goroutines move among threads. So one
// thread makes all calls that use more than one, in turn. Going there and back takes tens of microseconds,
// which a call saves by running where it is if it needs one thread, or if its goroutine is pinned.

// job is a call on its way to the thread that owns the pool.
type job struct {
	run  func()
	done chan struct{}
}

var poolOwner = sync.OnceValue(func() chan<- *job {
	jobs := make(chan *job)
	go func() {
		runtime.LockOSThread()
		for j := range jobs {
			j.run()
			j.done <- struct{}{}
		}
	}()
	return jobs
})

// runOnPool runs j, unless ctx ends before its turn.
func (j *job) runOnPool(ctx context.Context) error {
	select {
	case poolOwner() <- j:
		<-j.done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pinned holds the threads that [Pin] has given pools of their own.
var pinned sync.Map

// Pin locks the calling goroutine to its thread until it calls unpin. Meanwhile its calls start from that
// thread, which gets a pool of its own. Only on Linux does it make a difference.
func Pin() (unpin func()) {
	runtime.LockOSThread()
	id, _ := threadID()
	_, nested := pinned.Swap(id, true)
	return func() {
		if !nested {
			pinned.Delete(id)
		}
		runtime.UnlockOSThread()
	}
}

func isPinned() bool {
	id, known := threadID()
	_, found := pinned.Load(id)
	return known && found
}
