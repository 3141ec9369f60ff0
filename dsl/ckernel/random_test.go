package ckernel

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// randomKernels returns loop nests with dependences of every kind. Their arithmetic is unsigned,
// so that the order of a sum cannot matter.
func randomKernels(n int) []txtar.File {
	files := make([]txtar.File, n)
	for seed := range files {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 0))}
		inner := g.loop("i", "N", g.statements(1+g.IntN(3)))
		if g.IntN(4) == 0 {
			inner = g.pick("s = 1;", "c[j] += t;", "t = a[j][0];") + inner + g.pick("", "b[j][0] = s;", "t += s;")
		}
		text := "unsigned a[M][N], b[M][N], c[N], f[M*N], s, t;\n\n" + g.loop("j", "M", inner) + "\n"
		files[seed] = txtar.File{Name: fmt.Sprintf("random%d.c", seed), Data: []byte(text)}
	}
	return files
}

type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) loop(counter, size, body string) string {
	header := g.pick("@ = 1; @ < #-1; @++", "@ = 1; @ < #-1; @++", "@ = #-2; @ > 0; --@", "@ = 1; @ <= #-2; @ += 2", "@ = #-2; @ >= 1; @ -= 3")
	return "for (int " + strings.NewReplacer("@", counter, "#", size).Replace(header) + ") {" + body + "}"
}

func (g generator) cell() string {
	j, i := "j"+g.pick("", "", "", "", "-1", "+1"), "i"+g.pick("", "", "", "", "-1", "+1")
	return g.pick("a["+j+"]["+i+"]", "b["+j+"]["+i+"]", "f[("+j+")*N+"+i+"]", "c["+g.pick(i, i, j, "a[j][i] & 7")+"]", "s", "t")
}

func (g generator) statements(n int) string {
	text := ""
	for range n {
		if target := g.cell(); g.IntN(6) == 0 {
			text += "if (" + g.pick(target+" & 1", "i > 3") + ") {" + g.statements(1) + "}" + g.pick("", " else {"+g.statements(g.IntN(2))+"}")
		} else {
			text += target + g.pick(" = ", " = ", " += ", " -= ", " = "+target+" + ", " = 5 - "+target+" + ") + g.cell() + g.pick("", " * 3", " + "+g.cell()) + "; "
		}
	}
	return text
}
