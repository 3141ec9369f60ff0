package runtime

import (
	"errors"
	"sync"
	"sync/atomic"
)

// ErrClosed is wrapped by the error of using a device, kernel, buffer or call that has been closed.
var ErrClosed = errors.New("it has been closed")

// resource is something outside Go's heap, with the resources that cannot outlive it.
type resource struct {
	release func()
	closed  atomic.Bool
	owner   *resource

	lock  sync.Mutex
	owned map[*resource]bool
}

// own makes r close child, by calling release, unless child is closed first.
func (r *resource) own(child *resource, release func()) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.owned == nil {
		r.owned = map[*resource]bool{}
	}
	child.owner, child.release, r.owned[child] = r, release, true
}

// Close frees what the value holds. Closing it again does nothing.
func (r *resource) Close() {
	if r.closed.Swap(true) {
		return
	}
	r.lock.Lock()
	owned := r.owned
	r.owned = nil
	r.lock.Unlock()
	for child := range owned {
		child.Close()
	}
	if r.release != nil {
		r.release()
	}
	if r.owner != nil {
		r.owner.lock.Lock()
		defer r.owner.lock.Unlock()
		delete(r.owner.owned, r)
	}
}
