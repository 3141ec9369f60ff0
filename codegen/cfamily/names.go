package cfamily

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/stencilc/stencilc/ir/loop"
)

// reservedWords holds what a variable may not be called in some member of the family: keywords, types,
// macros, and the functions that printed statements call. A variable may hide any other function.
const reservedWords = `
	alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield
	compl complex concept const const_cast consteval constexpr constinit continue decltype default delete do double
	dynamic_cast else enum explicit export extern false float for friend goto if imaginary inline int long mutable
	namespace new noexcept noreturn not not_eq nullptr operator or or_eq private protected public register
	reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
	template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
	virtual void volatile wchar_t while xor xor_eq main std

	vec_step kernel_exec
	half quad uchar uint ulong ushort clone_kernel enqueue_kernel
	blockDim blockIdx dim3 gridDim threadIdx warpSize atomicAdd

	EIO EOF I NAN errno i386 linux math_errhandling mips sched_priority stderr stdin stdout sun unix

	abort ctx team ` + openCLQualifiers

// openCLQualifiers are reserved only on the device, and so are free for a public function.
const openCLQualifiers = `constant generic global kernel local pipe read_only read_write write_only uniform`

var (
	// reservedPattern matches the families of reserved names: vector and other types, and macros of the
	// system's headers, which are in capitals.
	reservedPattern = regexp.MustCompile(`^(` + vectorPattern +
		`|(make_)?u?(bool|char|short|int|long|longlong|half|float|double)\d+(x\d+)?|(u?int\w*|size|ptrdiff|char\d+|image\w+|sampler|event|queue|ndrange|clk_event|reserve_id)_t|(cl_|cuda[A-Z])\w*[^_]` +
		`|[A-Z][A-Z0-9]{3,}|[A-Z][A-Z0-9]*_\w*[^_])$`)
	// reservedPrefix matches what no suffix can mend: the names of compilers, and of our own helpers.
	reservedPrefix = regexp.MustCompile(`^(_|\d|$|(?i:sc_|stencilc_))`)
	identifier     = regexp.MustCompile(`[A-Za-z_]\w*`)
)

const vectorPattern = `[fiu](8|32|64)x\d+`

var reserved = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for _, word := range strings.Fields(reservedWords) {
		words[word] = true
	}
	for _, name := range mathFunctions {
		words[name], words[name+"f"] = true, true
	}
	for _, spelling := range gpuIntrinsics {
		for _, call := range regexp.MustCompile(`(\w+)\(`).FindAllStringSubmatch(spelling.cuda+" "+spelling.openCL, -1) {
			words[call[1]] = true
		}
	}
	return words
})

var greek = strings.Fields(`alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho
	sigma sigma tau upsilon phi chi psi omega`)

// cudaFunctions holds what CUDA's headers declare beyond the C library.
const cudaFunctions = `all any ballot cospi cyl_bessel_i0 cyl_bessel_i1 erfcinv erfcx erfinv fdivide llmax llmin max min
	mul24 mulhi norm norm3d norm4d normcdf normcdfinv rcbrt rhypot rnorm rnorm3d rnorm4d rsqrt saturate sincospi sinpi
	ullmax ullmin umax umin surface texture`

// publicName returns the name of the function that a kernel becomes: its own, unless the language or a
// library has that. support/libraries.txt lists the functions of C and POSIX, leaving out the endings below.
func publicName(name string, target loop.Target) string {
	listed, _ := supportFiles.ReadFile("support/libraries.txt") // embedded, so reading cannot fail
	taken := strings.Fields(string(listed) + " FILE INFINITY NULL clock_t div_t off_t pid_t size_t time_t")
	if target == loop.CUDA {
		taken = append(taken, strings.Fields(cudaFunctions)...)
	}
	name = inASCII(name)
	for _, ending := range []string{"", "f", "l", "_r", "_l", "_unlocked"} {
		if slices.Contains(taken, strings.TrimSuffix(name, ending)) {
			return name + "_"
		}
	}
	if strings.ToUpper(name) == name && !reserved()[name] && !reservedPrefix.MatchString(name) {
		return name // such as GEMM, which is not worth renaming on the chance of a macro
	}
	if slices.Contains(strings.Fields(openCLQualifiers), name) {
		return name
	}
	return safeName(name)
}

// safeName returns name, or one like it that is free for a variable in C, C++, CUDA and OpenCL.
func safeName(name string) string {
	switch name = inASCII(name); {
	case reservedPrefix.MatchString(name):
		return "v" + name
	case reserved()[name] || reservedPattern.MatchString(name):
		return name + "_"
	}
	return name
}

// inASCII spells name with the characters that every compiler takes.
func inASCII(name string) string {
	var ascii strings.Builder
	for _, r := range name {
		switch lower := unicode.ToLower(r); {
		case r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			ascii.WriteRune(r)
		case r < unicode.MaxASCII:
			ascii.WriteByte('_')
		case 'α' <= lower && lower <= 'ω':
			ascii.WriteString(greek[lower-'α'])
		default:
			fmt.Fprintf(&ascii, "u%04x", r)
		}
	}
	return ascii.String()
}
