package runtime

import "github.com/stencilc/stencilc/ir"

// Named returns the values of k's scalars and sizes by name.
func Named(k *ir.Kernel, values map[*ir.Var]ir.Value) Values {
	named := Values{Scalars: map[string]ir.Value{}, Sizes: map[string]int64{}}
	for _, p := range k.Params {
		if p.Scalar != nil {
			named.Scalars[p.Name()] = values[p.Scalar]
		}
	}
	for _, size := range k.Sizes {
		named.Sizes[size.Name] = values[size].Int
	}
	return named
}
