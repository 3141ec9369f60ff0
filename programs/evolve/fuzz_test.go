package evolve

import "testing"

// FuzzReadTable checks that any file is refused, or gives rows of equally many bits.
func FuzzReadTable(f *testing.F) {
	f.Add("Title\r\na;b;out\r\n0;1;1,0\r\nTRUE;1;0\r\n", "out")
	f.Add("# rows\n0 1 1\n1 1 0\n", "")
	f.Fuzz(func(t *testing.T, text, output string) {
		table, err := ReadTable(write(t, "table.csv", text), 3, output)
		if err != nil {
			return
		}
		for _, r := range table.Rows {
			if len(r.X) == 0 || len(r.X) != len(table.Rows[0].X) || r.Z > 2 {
				t.Fatalf("read %+v", table.Rows)
			}
		}
	})
}
