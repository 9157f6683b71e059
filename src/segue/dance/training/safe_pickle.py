"""Reading numeric arrays from a pickle without importing or calling anything that it references.

arrays = read_pickled_arrays(Path("keypoints2d/gBR_sBM_cAll_d04_mBR0_ch01.pkl"))
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError


class _RecordedCall:
    """A stub for any callable that a pickle references. It only records arguments and state."""

    name = ""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_RecordedCall]:
        if module.split(".")[0] != "numpy" and (module, name) != ("_codecs", "encode"):
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return type(name, (_RecordedCall,), {"name": name})


def read_pickled_arrays(path: Path) -> dict[str, Array]:
    """Return the numeric arrays of a pickled dictionary.

    Raises `SegueError` if the file is corrupt or references anything but NumPy.
    """
    try:
        with path.open("rb") as file:
            content = _RestrictedUnpickler(file, encoding="latin1").load()
        return {
            key: _decode_array(value)
            for key, value in content.items()
            if isinstance(value, _RecordedCall) and value.name in ("_reconstruct", "_frombuffer")
        }
    except Exception as error:  # A corrupt pickle can raise almost any exception.
        raise SegueError(
            f"{path} is not a pickle of numeric arrays ({error}). Download it again."
        ) from error


def _decode_array(call: _RecordedCall) -> Array:
    if call.name == "_frombuffer":
        data, dtype_call, shape, order = call.arguments[:4]
    else:
        _, shape, dtype_call, is_fortran, data = call.state
        order = "F" if is_fortran else "C"
    data = data.arguments[0] if isinstance(data, _RecordedCall) else data
    dtype = np.dtype(dtype_call.arguments[0]).newbyteorder(dtype_call.state[1])
    if dtype.kind not in "fiub":
        raise ValueError(f"dtype {dtype} is not numeric")
    buffer = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(buffer, dtype).reshape(shape, order=order)
