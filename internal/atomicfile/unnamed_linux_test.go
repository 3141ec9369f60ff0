package atomicfile

import (
	"os"
	"testing"
)

// What has no name cannot be left behind by a kill.
func TestAFileHasNoNameUntilItIsWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	trial := createUnnamed(".", 0o600)
	if trial == nil {
		t.Skip("this file system has no unnamed files")
	}
	trial.Close()
	f, err := Create("a")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	if entries, _ := os.ReadDir("."); len(entries) > 0 {
		t.Errorf("the folder holds %v", entries)
	}
}
