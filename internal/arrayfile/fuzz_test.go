package arrayfile

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzArchive checks that an archive is refused, or claims no more cells than deflating its bytes could give.
func FuzzArchive(f *testing.F) {
	path := filepath.Join(f.TempDir(), "a.npz")
	if err := Of([]float32{1, 2, 3, 4, 5, 6}, []int64{2, 3}).Save(path + ":x"); err != nil {
		f.Fatal(err)
	}
	seed, _ := os.ReadFile(path)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		if file.Cells() > 1100*int64(len(content)) {
			t.Fatalf("%d bytes claim %d cells", len(content), file.Cells())
		}
		_ = file.Read(file.Type(), make([]byte, file.Cells()*int64(file.Type().Size()))) // may fail, but not panic
	})
}
