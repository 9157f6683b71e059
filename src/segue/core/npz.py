"""Reading of untrusted NumPy archives."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.limits import check_limit


def read_npz_arrays(
    file: BinaryIO, name: object, *, max_bytes: int, keys: Collection[str] | None = None
) -> dict[str, Array]:
    """Return the arrays named `keys` that `file` has, or all of them. Nothing is unpickled.

    Raises `ValueError` if it is corrupt, and `SegueError` if it decompresses to over `max_bytes`.
    """
    with translate_numpy_errors(), np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        assert archive.zip is not None
        size_bytes = sum(member.file_size for member in archive.zip.infolist())
        description = f"The uncompressed size of {name} in bytes"
        check_limit(size_bytes, max_bytes, description, "Store less data in it.")
        return {key: np.asarray(archive[key]) for key in archive if keys is None or key in keys}


@contextmanager
def translate_numpy_errors() -> Iterator[None]:
    """Raise `ValueError` for any failure to parse a ZIP or NumPy file.

    On corrupt data, zipfile, the decompressors and Python's tokenizer raise many exception types.
    """
    try:
        yield
    except SegueError:
        raise
    except Exception as error:
        raise ValueError("it is not a valid .npz without pickled objects. Save it again") from error
