package cfamily

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// constantRoom is how much of an OpenCL device's constant memory the tables of a file may take. Every
// device has 64 KB, some of which the helpers and the driver need.
const constantRoom = 48 << 10

// provideTables makes known the tables that body reads, or passes to the kernels that it launches.
func (p *printer) provideTables(body []loop.Stmt) {
	for e := range loop.Exprs(body) {
		if e.Op == ir.OpLookup {
			p.provideTable(e.Table)
		}
	}
	for s := range loop.Statements(body) {
		if launch, ok := s.(*loop.Launch); ok {
			for _, t := range p.launched[launch.Func].Tables {
				p.provideTable(t)
			}
		}
	}
}

// provideTable defines t, or makes it an argument of the function being printed.
func (p *printer) provideTable(t *ir.Table) {
	if p.tables[t] == "" {
		p.tables[t] = p.names.Global(t.Name + "_table" + p.suffix)
		bytes := len(t.Values) * t.Elem.Size()
		if p.buffered[t] = p.target == loop.OpenCL && p.constantBytes+bytes > constantRoom; !p.buffered[t] {
			p.constantBytes += bytes
			p.defineTable(t)
		}
	}
	if p.buffered[t] && !slices.Contains(p.buffers[p.fn], t) {
		p.buffers[p.fn] = append(p.buffers[p.fn], t)
	}
}

// holdsBits reports whether t is printed as the bits of doubles. NVRTC has no constant for an infinity or a NaN.
func (p *printer) holdsBits(t *ir.Table) bool {
	return p.target == loop.CUDA && slices.ContainsFunc(t.Values, func(v ir.Value) bool { return !arith.IsFinite(v.Re) })
}

func (p *printer) defineTable(t *ir.Table) {
	values := make([]string, max(len(t.Values), 1))
	values[0] = "0"
	elem, bits := t.Elem, p.holdsBits(t)
	for i, v := range t.Values {
		if bits {
			elem, v = ir.I64, ir.Value{Int: int64(math.Float64bits(v.Re))}
		}
		values[i] = p.literal(elem, v).text
	}
	p.line("%s %s %s[%d] = {%s};\n", p.table, p.types[elem], p.tables[t], len(values), commas(values...))
}
