package opencl

import "testing"

func TestResidentsFollowTheirKernelsHeads(t *testing.T) {
	head := func(name string) string {
		return ".entry " + name + "(\n\t.param .u64 .ptr .global .align 4 " + name + "_param_0\n)\n.reqntid 256, 1, 1\n"
	}
	const body = "{\n\tret;\n}\n"
	ptx := []byte(head("sweep") + body + head("sweep_2") + body)
	if got, want := string(withResidents(ptx, map[string]int{"sweep_2": 4})), head("sweep")+body+head("sweep_2")+".minnctapersm 4\n"+body; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := withResidents(ptx, map[string]int{"other": 4}); got != nil {
		t.Errorf("another kernel's number gave %q", got)
	}
}
