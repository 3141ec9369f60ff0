package machines

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

//go:embed bundled
var bundled embed.FS

// Bundled lists the names of the machine files that come with stencilc.
func Bundled() []string {
	names, _ := fs.Glob(bundled, "bundled/*.yml") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yml")
	}
	return names
}

// Open returns the machine that a user means by name: the file at that path, else the bundled
// machine of that name. "" and "host" mean [Host].
func Open(name string) (*Machine, error) {
	if name == "" || name == "host" {
		return Host(), nil
	}
	m, err := Load(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	text, err := bundled.ReadFile("bundled/" + strings.ToLower(strings.TrimSuffix(name, ".yml")) + ".yml")
	if err != nil {
		return nil, fmt.Errorf("%s is neither a file nor a known machine (%s)", name, strings.Join(append(Bundled(), "host"), ", "))
	}
	return Parse(name, text)
}

// Load reads the machine file at path.
func Load(path string) (*Machine, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}
