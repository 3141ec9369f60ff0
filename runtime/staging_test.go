package runtime

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// pinning gives any device memory to stage through.
type pinning struct {
	driver.Device
	live int
}

func (p *pinning) Pin(bytes int) ([]byte, func()) {
	p.live++
	return make([]byte, bytes), func() { p.live-- }
}

func TestLongCopiesArriveWhole(t *testing.T) {
	for _, target := range []driver.Target{driver.Interp, driver.CUDA, driver.OpenCL} {
		d, err := Open(Options{Target: target})
		if err != nil {
			continue
		}
		stand := &pinning{Device: d.driver}
		if target == driver.Interp {
			d.driver = stand
		}
		want := make([]byte, pinningPays/2+12345)
		buffer, err := d.NewBuffer(ir.U8, []int64{int64(len(want)) + 7})
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range []int{len(want), len(want) - 1, 2 * pieceBytes, 5} {
			got := make([]byte, n)
			_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(want)
			if err := cmp.Or(buffer.Write(7, want[:n]), buffer.Read(7, got)); err != nil || !bytes.Equal(got, want[:n]) {
				t.Errorf("%s: %d bytes came back changed, or %v", target, n, err)
			}
		}
		pinned := stand.live
		if d.Close(); target == driver.Interp && (pinned != 1 || stand.live != 0) {
			t.Errorf("memory was pinned %d times, and %d are left", pinned, stand.live)
		}
	}
}
