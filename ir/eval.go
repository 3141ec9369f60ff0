package ir

// Eval computes the scalar e, evaluating only the arms that are taken. It asks leaf for the value of each
// node that [Apply] cannot compute: variables, memory, reductions, intrinsics and OpFault. Such a node's
// arguments are left to leaf.
func Eval(e *Expr, leaf func(*Expr) (Value, error)) (Value, error) {
	ev := evaluator{leaf: leaf}
	return ev.eval(e)
}

// evalsUnremembered is how many nodes Eval computes before it starts to remember their values.
// Most expressions are smaller than this, and cost less than a map would.
const evalsUnremembered = 64

type evaluator struct {
	leaf  func(*Expr) (Value, error)
	evals int
	known map[*Expr]Value
}

func (ev *evaluator) eval(e *Expr) (Value, error) {
	if v, ok := ev.known[e]; ok {
		return v, nil
	}
	v, err := ev.compute(e)
	if ev.evals++; ev.evals == evalsUnremembered {
		ev.known = map[*Expr]Value{}
	}
	if ev.known != nil {
		ev.known[e] = v
	}
	return v, err
}

func (ev *evaluator) compute(e *Expr) (Value, error) {
	switch {
	case e.Op == OpVar || e.Op == OpLoad || e.Op.IsReduction() || e.Op >= OpFault:
		return ev.leaf(e)
	case e.Op.IsLazy():
		return ev.choose(e)
	}
	args := make([]Value, 0, 2)
	for _, a := range e.Args {
		v, err := ev.eval(a)
		if err != nil {
			return Value{}, err
		}
		args = append(args, v)
	}
	return Apply(e, args)
}

func (ev *evaluator) choose(e *Expr) (Value, error) {
	c, err := ev.eval(e.Args[0])
	switch holds := c.Int != 0; {
	case err != nil:
		return Value{}, err
	case e.Op == OpSelect && !holds:
		return ev.eval(e.Args[2])
	case holds == (e.Op == OpOrElse):
		return c, nil
	}
	return ev.eval(e.Args[1])
}
