package driver

import (
	"context"
	"errors"
	"sync"
)

// backlog holds the waits that the calls within one [Queue] have put off: one for each device.
type backlog struct {
	lock  sync.Mutex
	waits map[Device]func() error
	over  bool
}

type backlogKey struct{}

// Queue runs work with a context under which a [Call] may return as soon as its device has its commands,
// and then waits for those devices. Within another Queue it leaves the wait to that one.
func Queue(ctx context.Context, work func(context.Context) error) error {
	if b, ok := ctx.Value(backlogKey{}).(*backlog); ok && b.isOpen() {
		return work(ctx)
	}
	b := &backlog{waits: map[Device]func() error{}}
	err := work(context.WithValue(ctx, backlogKey{}, b))
	b.lock.Lock()
	b.over = true
	b.lock.Unlock()
	for _, wait := range b.waits {
		if failed := wait(); failed != nil {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (b *backlog) isOpen() bool {
	b.lock.Lock()
	defer b.lock.Unlock()
	return !b.over
}

// Postpone hands wait, which waits for all that device has been given, to the [Queue] that ctx comes from.
// It reports whether there is one.
func Postpone(ctx context.Context, device Device, wait func() error) bool {
	b, ok := ctx.Value(backlogKey{}).(*backlog)
	if !ok {
		return false
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	if !b.over {
		b.waits[device] = wait
	}
	return !b.over
}
