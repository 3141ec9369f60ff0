# Comes before every script of the manual.
PATH=$TOOLS:$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1

# A target that this machine lacks is no failure.
wherever_possible() { command stencilc "$@" || [[ $? == 3 ]]; }
stencilc() { wherever_possible "$@"; }

# skip ends a page's test where a tool is missing.
skip() {
	echo "needs $1"
	exit 77
}

# python3 is the first that has NumPy.
python3() {
	local python
	for python in $(type -aP python3); do
		"$python" -c 'import numpy' 2>/dev/null || continue
		"$python" "$@"
		return
	done
	skip NumPy
}

# arrays NAME=EXPRESSION… saves each array as NAME.npy. random(*shape) is uniform from 0 to 1.
arrays() {
	python3 -c '
import sys, numpy as np
random = lambda *shape: np.random.default_rng(1).random(shape)
for name, expression in (a.split("=", 1) for a in sys.argv[1:]):
    np.save(name, eval(expression))' "$@"
}
