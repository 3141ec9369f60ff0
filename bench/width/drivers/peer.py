"""Time a generated module's function, or NumPy on a .npy file. Prints the median time of a call."""

import importlib
import json
import sys
import time
from collections.abc import Callable

import numpy as np


def report(call: Callable[[], object]) -> None:
    times: list[float] = []
    while len(times) < 4 or sum(times) < job["budget"]:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    print("seconds", np.median(times))


job = json.loads(sys.argv[1])
if "module" in job:
    function = getattr(importlib.import_module(job["module"]), job["kernel"])
    fields = {name: np.full(f["shape"], float(f["value"]), f["type"]) for name, f in job["fields"].items()}
    report(lambda: function(**fields))
else:
    array = np.ones(job["shape"], job["stored"], job["order"])
    np.save(job["path"], array)
    if job["write"]:
        report(lambda: np.save(job["path"], array))
    else:
        report(lambda: np.ascontiguousarray(np.load(job["path"]), job["type"]))
