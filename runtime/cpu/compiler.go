package cpu

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/cache"
	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// compiler is the system's C compiler.
type compiler struct {
	// command is the program and any arguments that $CC gave it.
	command []string
	// identity changes when the compiler does.
	identity string
}

func findCompiler() (*compiler, error) {
	missing := &driver.MissingError{
		Target: driver.C,
		Cause:  "none of cc, gcc and clang is on the PATH",
		Remedy: "install GCC or Clang (apt install gcc, xcode-select --install, or MSYS2's gcc), or name one in $CC",
	}
	candidates := [][]string{{"cc"}, {"gcc"}, {"clang"}}
	if cc := strings.TrimSpace(os.Getenv("CC")); cc != "" {
		candidates = [][]string{{cc}, strings.Fields(cc)}
		missing.Cause = fmt.Sprintf("$CC is %q, which is not a program", cc)
	}
	for _, command := range candidates {
		if path, err := exec.LookPath(command[0]); err == nil {
			command[0] = path
			return &compiler{command, identify(command)}, nil
		}
	}
	return nil, missing
}

// identify describes the programs in a command, of which "ccache gcc" has two, without the cost of running them.
func identify(command []string) string {
	var identity strings.Builder
	for _, word := range command {
		path, _ := exec.LookPath(word)
		if file, err := os.Stat(path); err == nil {
			fmt.Fprintln(&identity, path, file.Size(), file.ModTime().UnixNano())
		}
	}
	return identity.String()
}

// flagSets lists the flags with OpenMP and those without. Neither has -ffast-math, which drops NaNs and can
// change the rounding mode of the whole process.
func flagSets() [][]string {
	native := "-mcpu=native"
	if runtime.GOARCH == "amd64" {
		native = "-march=native"
	}
	serial := []string{"-O2", native, "-ffp-contract=fast", "-fno-math-errno", "-fPIC", "-shared", "-pipe"}
	return [][]string{append(slices.Clip(serial), "-fopenmp"), serial}
}

// load returns source as a loaded library, from the cache if it is there.
func (c *compiler) load(source []byte) (dl.Library, error) {
	sets := flagSets()
	entries := make([]cache.Entry, len(sets))
	for i, flags := range sets {
		entries[i] = cache.For(".so", source, slices.Concat(c.command, flags, []string{c.identity, identity()})...)
		if _, ok := entries[i].Read(); ok {
			if library, err := dl.Open(entries[i].Path); err == nil {
				return library, nil
			}
		}
	}
	library, err := c.build(source, sets[0], entries[0])
	// Any other failure, such as a compiler that was killed, must not leave a serial build in the cache.
	if err != nil && regexp.MustCompile(`(?i)openmp|omp\.h|\bl(ib)?[gi]?omp`).MatchString(err.Error()) {
		return c.build(source, sets[1], entries[1])
	}
	return library, err
}

// build compiles source, loads it and stores it in entry.
func (c *compiler) build(source []byte, flags []string, entry cache.Entry) (dl.Library, error) {
	dir, err := os.MkdirTemp("", "stencilc-")
	if err != nil {
		return dl.Library{}, fmt.Errorf("making a folder for the C compiler: %w", err)
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "kernel.so")
	command := exec.Command(c.command[0], slices.Concat(c.command[1:], flags, []string{"-o", output, "-x", "c", "-", "-x", "none", "-lm"})...)
	command.Stdin = bytes.NewReader(source)
	if log, err := command.CombinedOutput(); err != nil {
		return dl.Library{}, fmt.Errorf("the C compiler %s failed (%w):\n%.4000s", c.command[0], err, log)
	}
	code, err := os.ReadFile(output)
	if err != nil {
		return dl.Library{}, fmt.Errorf("the C compiler %s wrote no library: %w", c.command[0], err)
	}
	places := []string{output}
	if entry.Write(code) {
		places = []string{entry.Path, output} // either may be on a file system that does not let code run
	}
	library, err := dl.Open(places...)
	if err != nil {
		return dl.Library{}, fmt.Errorf("loading the compiled kernel: %w", err)
	}
	return library, nil
}
