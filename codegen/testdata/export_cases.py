"""Save the conformance cases of each FILE for the Go tests: export_cases.py FOLDER EVERY FILE..."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np

folder, every, files = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
makers = [(name[5:], make) for file in files for name, make in runpy.run_path(file).items() if name.startswith("case_")]
exported = []
for name, make in makers[::every]:
    case = make(np.random.default_rng(1))
    inputs = {field: str(folder / f"{len(exported)}-{i}.npy") for i, field in enumerate(case.get("inputs", {}))}
    for field, path in inputs.items():
        np.save(path, case["inputs"][field])
    settings = {key: str(value) for key, value in case.get("set", {}).items()}
    sizes = {key: int(value) for key, value in case.get("size", {}).items()}
    exported.append(dict(name=name, source=case["source"], inputs=inputs, set=settings, size=sizes))
json.dump(exported, sys.stdout)
