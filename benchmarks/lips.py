"""Lip metrics from MediaPipe 0.10.21's face mesh, which runs in a separate environment.

python -m venv peer && peer/bin/pip install mediapipe==0.10.21
reference, output = measure_lips(["reference.mp4", "output.mp4"], "peer/bin/python")
compute_lip_error(reference.opening, output.opening)
"""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np


class LipMeasurements(NamedTuple):
    """Per-frame measurements of one video; NaN where no face was found."""

    opening: np.ndarray
    """[frames]: the gap between the inner lips, divided by the outer eye corner distance."""
    landmarks: np.ndarray
    """[frames, 40, 2], in pixels."""


def measure_lips(videos, peer_python):
    """Return each video's `LipMeasurements`. Starting the peer takes seconds, so batch videos."""
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "lips.npz")
        command = [peer_python, Path(__file__).with_name("lips_peer.py"), output, *videos]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(process.stderr)
        arrays = dict(np.load(output))
    return [
        LipMeasurements(arrays[f"opening_{index}"], arrays[f"landmarks_{index}"])
        for index in range(len(videos))
    ]


def compute_lip_error(expected, actual):
    """Return the mean absolute difference of two openings; NaN if any frame has no face."""
    return float(np.mean(np.abs(expected - actual)))
