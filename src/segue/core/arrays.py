"""The array type for annotations (docstrings give shapes and units), and array helpers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def interpolate_rows(rows: Array, positions: Array) -> Array:
    """Interpolate `rows` [N, C] linearly at `positions` [P] (0 to N - 1). Return float32 [P, C]."""
    lower = np.minimum(positions.astype(int), len(rows) - 2)
    weight = (positions - lower).astype(np.float32)[:, None]
    return (rows[lower] * (1 - weight) + rows[lower + 1] * weight).astype(np.float32)


def find_runs(mask: Array) -> list[range]:
    """Return the runs of true values in a 1-D `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(map(range, edges[::2], edges[1::2], strict=True))
