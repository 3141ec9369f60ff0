package executor

import (
	"slices"

	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
)

// parcel is a message on its way between a GPU and another rank, with its cells in the host's memory.
type parcel struct {
	link.Message
	memory Memory
	staged []byte
}

// message translates the intrinsic that posts a message.
func (t *translator) message(e *ir.Expr) step {
	pointer, args := t.operand(e.Args[0]), lists.Map(e.Args[1:], t.number)
	return func(m *machine) bool {
		words := make([]int64, len(args))
		for i, arg := range args {
			words[i] = arg(m).Int
		}
		m.submit()
		m.lookIfDue()
		return m.err == nil && m.check(m.post(link.Parse(words), pointer(m).memory))
	}
}

// post starts a transfer through a buffer of the host's. The buffers of earlier transfers are used again.
func (m *machine) post(message link.Message, memory Memory) error {
	if message.Kind == link.Wait {
		return m.deliver(message)
	}
	m.parcels = slices.Grow(m.parcels, 1)[:len(m.parcels)+1]
	p := &m.parcels[len(m.parcels)-1]
	*p = parcel{message, memory, slices.Grow(p.staged[:0], int(message.Bytes()))[:message.Bytes()]}
	if message.Kind == link.Send {
		if err := p.copy(memory.Read); err != nil {
			return err
		}
	}
	return link.Post(m.ctx, message.Packed(), p.staged)
}

// deliver waits for the transfers, and copies to the device what they have brought.
func (m *machine) deliver(wait link.Message) error {
	err := link.Post(m.ctx, wait, nil)
	for _, p := range m.parcels {
		if err == nil && p.Kind == link.Receive {
			err = p.copy(p.memory.Write)
		}
	}
	m.parcels = m.parcels[:0]
	return err
}

func (p *parcel) copy(move func(offset int64, host []byte) error) error {
	for packed, offset := range p.Runs() {
		if err := move(offset, p.staged[packed:][:p.Run]); err != nil {
			return err
		}
	}
	return nil
}
