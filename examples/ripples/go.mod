module example.com/ripples

go 1.26.0

tool github.com/stencilc/stencilc/cmd/stencilc

// Point this at your clone of stencilc, or remove it and see docs/generate.md for a git URL.
replace github.com/stencilc/stencilc => ../..
