package input

import (
	"os"
	"strings"
	"testing"
)

func TestLimit(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("big", make([]byte, 2<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := ReadFile("big", 2<<20); err != nil || len(data) != 2<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(data), err)
	}
	if _, err := ReadFile("big", 1<<20); err == nil || !strings.Contains(err.Error(), "big: the file is larger than 1 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
