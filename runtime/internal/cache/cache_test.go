package cache

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

func entry(t *testing.T) Entry {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	e := For(".so", []byte("source"), "flags")
	if !e.Write([]byte("code")) {
		t.Fatal("cannot write")
	}
	return e
}

func TestKeyCoversEveryPart(t *testing.T) {
	e := entry(t)
	if code, ok := For(".so", []byte("source"), "flags").Read(); !ok || string(code) != "code" {
		t.Errorf("got %q, %v", code, ok)
	}
	for _, other := range []Entry{For(".so", []byte("source!"), "flags"), For(".so", []byte("source"), "fla", "gs")} {
		if other == e {
			t.Error("two keys share an entry")
		}
	}
}

func TestDamagedEntryDoesNotExist(t *testing.T) {
	for name, damage := range map[string]func(e Entry) error{
		"cut short":   func(e Entry) error { return os.Truncate(e.Path, 2) },
		"no checksum": func(e Entry) error { return os.Remove(e.sumPath()) },
		"another key's": func(e Entry) error {
			other := For(".so", nil)
			other.Write([]byte("code"))
			return os.Rename(other.sumPath(), e.sumPath())
		},
	} {
		e := entry(t)
		if err := damage(e); err != nil {
			t.Fatal(err)
		}
		if _, ok := e.Read(); ok {
			t.Errorf("%s: it was read", name)
		}
	}
}

func TestSharedFolderIsNotUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	if err := os.Chmod(filepath.Dir(entry(t).Path), 0o777); err != nil {
		t.Fatal(err)
	}
	e := For(".so", []byte("source"), "flags")
	if _, ok := e.Read(); ok || e.Write(nil) {
		t.Error("it was used")
	}
}

func TestRacingWritersNeverMix(t *testing.T) {
	e := entry(t)
	var writers sync.WaitGroup
	for writer := range byte(8) {
		writers.Go(func() {
			for range 20 {
				e.Write(bytes.Repeat([]byte{writer}, 1<<14))
				if code, ok := e.Read(); ok && bytes.Count(code, code[:1]) != 1<<14 {
					t.Error("read a mixture")
				}
			}
		})
	}
	writers.Wait()
}

func TestTrimKeepsTheNewerHalf(t *testing.T) {
	dir := t.TempDir()
	for age := range 6 {
		path := filepath.Join(dir, fmt.Sprint(age))
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)) != nil {
			t.Fatal("cannot write")
		}
	}
	trim(dir, 5)
	if files, _ := os.ReadDir(dir); len(files) != 3 || files[2].Name() != "2" {
		t.Errorf("left %v", files)
	}
}
