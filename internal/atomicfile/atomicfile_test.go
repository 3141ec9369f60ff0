//go:build unix

package atomicfile_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, path, want string, files int) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
	if entries, _ := os.ReadDir("."); len(entries) != files {
		t.Errorf("the folder holds %v, want %d files", entries, files)
	}
}

func TestDiscardLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, atomicfile.WriteFile("a", []byte("old")))
	f, err := atomicfile.Create("a")
	must(t, err)
	_, err = f.Write([]byte("half"))
	must(t, err)
	if got, _ := os.ReadFile("a"); string(got) != "old" {
		t.Errorf("before the commit, the file holds %q", got)
	}
	f.Discard()
	expect(t, "a", "old", 1)
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("target", "link"))
	must(t, atomicfile.WriteFile("link", []byte("first")))
	must(t, os.Chmod("target", 0o662))
	must(t, atomicfile.WriteFile("link", []byte("second")))
	expect(t, "target", "second", 2)
	if info, _ := os.Stat("target"); info.Mode().Perm() != 0o662 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

func TestRedirectedStandardOutputIsNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = log
	must(t, atomicfile.WriteFile("log", []byte("one ")))
	must(t, atomicfile.WriteFile("log", []byte("two")))
	expect(t, "log", "one two", 1)
}

func TestErrorsNameThePath(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, want := range map[string]string{"missing/a": "cannot write missing/a: no such file", ".": "cannot write .: is a directory"} {
		if err := atomicfile.WriteFile(path, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLongWritesArriveWhole(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "a"), bytes.Repeat([]byte("0123456789."), 500_000)
	for range 2 { // a new file, and then its successor
		f, err := atomicfile.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range [][]byte{want[:128], want[128 : len(want)-5], want[len(want)-5:]} {
			if n, err := f.Write(part); n != len(part) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
			}
		}
		if err := f.Commit(); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the file differs, or %v", err)
		}
	}
}
