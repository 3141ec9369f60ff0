package cpu

import (
	"context"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir/link"
)

// postbox is where the messages of a running call go, and why the latest could not.
type postbox struct {
	ctx context.Context
	err error
}

// postboxes holds a postbox for the [cfamily.Context] of each running call that has messages.
var postboxes sync.Map

// postFromC is the address of the function that [cfamily.Context] calls Message.
var postFromC = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(c *cfamily.Context, cells *byte, words *int64, count uintptr) uintptr {
		found, _ := postboxes.Load(c)
		box, m := found.(*postbox), link.Parse(unsafe.Slice(words, count))
		if box.err = link.Post(box.ctx, m, unsafe.Slice(cells, m.End())); box.err != nil {
			return uintptr(cfamily.Cancelled)
		}
		return uintptr(cfamily.OK)
	})
})

// runLinked runs a plan that may have messages.
func (c *call) runLinked(ctx context.Context) error {
	box := &postbox{ctx: ctx}
	c.context.Message = postFromC()
	postboxes.Store(&c.context, box)
	defer postboxes.Delete(&c.context)
	if err := c.runAlone(ctx); box.err == nil {
		return err
	}
	return box.err
}
