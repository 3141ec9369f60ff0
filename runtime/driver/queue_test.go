package driver_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stencilc/stencilc/runtime/driver"
)

func TestQueueWaitsOnceAtItsEnd(t *testing.T) {
	waits, lost := 0, errors.New("the device is lost")
	wait := func() error { waits++; return lost }
	var inner context.Context
	err := driver.Queue(t.Context(), func(ctx context.Context) error {
		inner = ctx
		driver.Postpone(ctx, nil, wait)
		return driver.Queue(ctx, func(ctx context.Context) error {
			if !driver.Postpone(ctx, nil, wait) || waits > 0 {
				t.Errorf("a wait was not put off, or %d came early", waits)
			}
			return nil
		})
	})
	if waits != 1 || !errors.Is(err, lost) {
		t.Errorf("got %d waits and the error %v", waits, err)
	}
	if driver.Postpone(t.Context(), nil, wait) || driver.Postpone(inner, nil, wait) {
		t.Error("a wait was put off outside a queue")
	}
}
