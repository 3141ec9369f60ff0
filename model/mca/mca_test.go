package mca

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/model"
)

func TestLoopAroundTakesTheUsualPath(t *testing.T) {
	const assembly = `
sweep:
	jmp	.L3
.L2:
	vmovupd	%ymm0, (%rdi)
.L4:	# the latch
	addq	$32, %rdi
	jge	.L9
	.p2align 4
.L3:
	/* ` + marker + ` */
	vaddpd	(%rsi), %ymm1, %ymm0
	jle	.L2
	vmaskmovpd	%ymm0, %ymm2, (%rdi)
	subq	%rax, %rdx
	jmp	.L4
.L9:
	ret
`
	body, err := loopAround(assembly)
	var got []string
	for line := range strings.Lines(body) {
		got = append(got, strings.Fields(line)[0])
	}
	if want := []string{"vaddpd", "jle", "vmovupd", "addq", "jge"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if _, err := loopAround("f:\n\t# " + marker + "\n\tret\n"); !errors.Is(err, model.ErrNoLoop) {
		t.Errorf("code with no loop gives %v", err)
	}
}

func TestAMachineFileCanOnlyNameAProcessor(t *testing.T) {
	got := processorFlags("-O3 -march=znver2 -fplugin=./x.so -o /tmp/file @more -mavx2 -mllvm -wrapper sh")
	if want := []string{"-march=znver2", "-mavx2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
