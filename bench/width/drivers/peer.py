"""Time a generated module's function, or NumPy on a .npy file. Prints the median time of a call."""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable

import numpy as np


def report(call: Callable[[], object]) -> None:
    times: list[float] = []
    while len(times) < 9 or sum(times) < job["budget"]:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    print("seconds", np.median(times))


def write_new() -> None:
    os.remove(job["path"])
    np.save(job["path"], array)


def replace() -> None:
    with open(job["path"] + ".new", "wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, job["path"])


job = json.loads(sys.argv[1])
if "module" in job:
    function = getattr(importlib.import_module(job["module"]), job["kernel"])
    fields = {name: np.full(f["shape"], float(f["value"]), f["type"]) for name, f in job["fields"].items()}
    report(lambda: function(**fields))
else:
    array = np.ones(job["shape"], job["stored"], job["order"])
    np.save(job["path"], array)
    if job["write"]:
        report(write_new if job["write"] == "new" else replace)
    else:
        report(lambda: np.ascontiguousarray(np.load(job["path"]), job["type"]))
