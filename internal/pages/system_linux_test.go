package pages

import (
	"testing"
	"testing/fstest"
)

func TestCapacityFollowsControlGroups(t *testing.T) {
	for _, c := range []struct {
		groups, file, limit string
		want                int64
	}{
		{"0::/\n", "memory.max", "max\n", 20 << 10},
		{"0::/\n", "memory.max", "4096\n", 4096},
		{"0::/job/step\n", "job/memory.max", "4096\n", 4096},
		{"0::/other\n", "job/memory.max", "4096\n", 20 << 10},
		{"5:cpu:/job\n4:memory:/docker/id\n", "memory/memory.limit_in_bytes", "8192\n", 8192},
	} {
		got := capacityOf(fstest.MapFS{
			"proc/meminfo":            {Data: []byte("MemTotal:   16 kB\nSwapTotal:  4 kB\n")},
			"proc/self/cgroup":        {Data: []byte(c.groups)},
			"sys/fs/cgroup/" + c.file: {Data: []byte(c.limit)},
		})
		if got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

// Pages that are mapped but not yet touched are the ones that the system would promise twice.
func TestUntouchedPagesCount(t *testing.T) {
	first := Map(Left() / 5 * 3)
	if first == nil {
		t.Skip("this system does not overcommit")
	}
	defer Unmap(first)
	if Room(int64(len(first))) {
		t.Error("there is room for six fifths of the memory")
	}
}

func TestPeersDivideTheMemory(t *testing.T) {
	Divide(16)
	defer Divide(1)
	if Room(Capacity()/8) || Left() > Capacity()/16 {
		t.Errorf("one of 16 processes may take %d of %d bytes", Left(), Capacity())
	}
}
