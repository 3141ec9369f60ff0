"""Time the Python module that go generate has written, on a tiny grid and on a large one."""

import sys
import timeit

import numpy as np

sys.path.insert(0, "build/python")
from heat3d import heat3d  # noqa: E402

for n, steps, calls in (4, 1, 100_000), (384, 32, 1):
    u = np.random.default_rng(1).uniform(0.05, 0.1, (n, n, n))
    times = timeit.repeat(lambda: heat3d(u, steps), number=calls, repeat=4)
    print(f"{steps} steps of heat3d on {n}^3: {np.median(times[1:]) / calls * 1e6:.2f} us")
