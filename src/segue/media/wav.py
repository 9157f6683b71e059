"""WAV output."""

import wave
from collections.abc import Iterable

import numpy as np

from segue.core.arrays import Array
from segue.core.files import PathLike, write_atomically


def write_mono_wav(path: PathLike, blocks: Iterable[Array], sample_rate: int) -> None:
    """Write float `blocks` ([samples] or [1, samples], clipped to -1 to 1) as 16-bit mono PCM.

    Raises `SegueError` if `path` cannot be written.
    """
    with write_atomically(path) as temporary_path, wave.open(str(temporary_path), "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        for block in blocks:
            file.writeframes((np.clip(block, -1, 1) * 32767).astype("<i2").tobytes())
