from __future__ import annotations

import ctypes as _ctypes
import operator as _operator
import os as _os
import platform as _platform
from typing import Any as _Any

import numpy as np
from numpy.typing import NDArray


class KernelError(RuntimeError):
    """A kernel has stopped, as on a subscript outside its field. Its fields may be partly written."""


def _load() -> _ctypes.CDLL:
    """Load the C beside this module, which the first import compiles with $CC."""
    folder = _os.path.dirname(_os.path.abspath(__file__))
    cache = _os.path.join(folder, "__pycache__")
    library = _os.path.join(cache, f"{_NAME}.{_DIGEST}.{_platform.system()}-{_platform.machine()}.so")
    if _os.path.exists(library):
        return _ctypes.CDLL(library)

    import contextlib
    import shlex
    import subprocess
    import tempfile

    with contextlib.suppress(OSError):
        _os.makedirs(cache, exist_ok=True)
    keep = _os.access(cache, _os.W_OK)
    with tempfile.TemporaryDirectory(dir=cache if keep else None) as scratch:
        built = _os.path.join(scratch, "library.so")
        flags = ["-O2", "-ffp-contract=fast", "-fno-math-errno", "-shared", "-fPIC", "-pthread"]
        command = [*shlex.split(_os.environ.get("CC") or "cc"), *flags, "-o", built, _os.path.join(folder, _NAME + ".c"), "-lm"]
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ImportError(f"cannot compile {_NAME}.c; set CC to GCC or Clang: {error}") from error
        if keep:
            _os.replace(built, library)
        return _ctypes.CDLL(library if keep else built)


_library = _load()


def _function(name: str, result: _Any, *params: _Any) -> _Any:
    function = _library[name]
    function.restype, function.argtypes = result, params
    return function


class _c64(_ctypes.Structure):
    _fields_ = [("re", _ctypes.c_float), ("im", _ctypes.c_float)]


class _c128(_ctypes.Structure):
    _fields_ = [("re", _ctypes.c_double), ("im", _ctypes.c_double)]


_pointer = _ctypes.c_void_p
_new = _function(_NEW, _pointer, _ctypes.c_int)
_free = _function(_FREE, None, _pointer)
_error = _function(_ERROR, _ctypes.c_char_p, _pointer)
_addressof, _view = _ctypes.addressof, _ctypes.c_char.from_buffer
# The workspaces that no call is using.
_idle: list[int] = []


def release() -> None:
    """Free the second buffers and local fields, which are otherwise kept for the next call."""
    while _idle:
        _free(_idle.pop())


def _cells(name: str, array: NDArray[_Any], dtype: np.dtype[_Any], axes: int, written: bool) -> int:
    """Check a field, and return the address of its cells."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise TypeError(f"{name} must be a NumPy array of {dtype}, not {getattr(array, 'dtype', type(array).__name__)}")
    if array.ndim != axes:
        raise ValueError(f"{name} must have {axes} axes, not the shape {array.shape}")
    flags = array.flags
    if flags.carray and array.size:  # the quickest way to an address
        return _addressof(_view(array))
    if not (flags.c_contiguous and flags.aligned):
        raise ValueError(f"{name} must be C-contiguous and aligned; see numpy.ascontiguousarray")
    if written and not flags.writeable:
        raise ValueError(f"{name} is read-only, but the kernel writes it")
    return array.ctypes.data


def _check_bools(name: str, array: NDArray[np.bool_]) -> None:
    """Refuse the other bytes that NumPy takes for true, as in a view of an image."""
    if array.view(np.uint8).max(initial=0) > 1:
        raise ValueError(f"{name} holds bytes other than 0 and 1; pass {name}.view(np.uint8) != 0")


def _wrong_type(name: str, value: _Any, wanted: str) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def _real(name: str, value: float) -> float:
    try:
        return _ctypes.c_double(value).value
    except TypeError:
        raise _wrong_type(name, value, "a real number") from None


def _complex(name: str, value: complex) -> complex:
    try:
        return complex(value.real, value.imag)
    except (AttributeError, TypeError):
        raise _wrong_type(name, value, "a number") from None


def _integer(name: str, value: int, low: int, end: int) -> int:
    try:
        value = _operator.index(value)
    except TypeError:
        raise _wrong_type(name, value, "an integer") from None
    if not low <= value < end:
        raise ValueError(f"{name} is {value}, which is not in {low}..{end}")
    return value


def _wrong_shape(name: str, array: NDArray[_Any], declared: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(f"{name} has the shape {array.shape}, but {declared} is {shape} here")


def _overlap(first: str, second: str) -> ValueError:
    return ValueError(f"{first} and {second} overlap, and the kernel writes one of them")


def _threads() -> int:
    given = _os.environ.get("OMP_NUM_THREADS", "")
    if given.isdecimal():
        return int(given)
    return len(_os.sched_getaffinity(0)) if hasattr(_os, "sched_getaffinity") else 0


def _call(kernel: _Any, *args: _Any) -> None:
    try:
        workspace = _idle.pop()
    except IndexError:
        workspace = _new(_threads())
    if not workspace:
        raise MemoryError
    try:
        if kernel(workspace, *args):
            raise KernelError(_error(workspace).decode(errors="replace"))
    finally:
        _idle.append(workspace)
