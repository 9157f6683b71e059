"""NumPy inference for the paper's audio-to-pose network: three BiGRU layers and an MLP.

Besides MFCCs, its inputs include the feature vectors on both sides of a gap, where they are known.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array

WINDOW_FRAMES = 50
MAX_GAP_FRAMES = 24
"""The longest gap in training. A longer one is predicted from the audio alone."""
GRU_LAYER_COUNT = 3
CONTEXT_FRAMES = 3
"""The number of feature vectors that the network receives on each side of a gap."""

# The decay constants of a residual at a gap's end, for the body, appearance and mouth groups.
_DECAY_FRAMES = np.array([[20], [10], [3]])
_DENSE_LAYER_COUNT = 3  # Two hidden layers and the output.


@dataclass(frozen=True, eq=False)
class MotionModel:
    """A trained `MotionNetwork` that runs without torch."""

    weights: Mapping[str, Array]
    """The network's `state_dict()`, whose keys are stored in performer files."""

    def __call__(self, inputs: Array) -> Array:
        """Predict features [N, frames, columns] from N stacked `build_network_inputs` results."""
        hidden, weights = inputs, self.weights
        for layer in range(GRU_LAYER_COUNT):
            forward = self._run_gru(hidden, f"l{layer}")
            backward = self._run_gru(hidden[:, ::-1], f"l{layer}_reverse")[:, ::-1]
            hidden = np.concatenate([forward, backward], axis=2)
        for layer in range(_DENSE_LAYER_COUNT):
            hidden = np.maximum(hidden, 0) if layer else hidden
            hidden = hidden @ weights[f"dense.{layer}.weight"].T + weights[f"dense.{layer}.bias"]
        return hidden

    def _run_gru(self, inputs: Array, layer_name: str) -> Array:
        weight_ih, weight_hh, bias_ih, bias_hh = (
            self.weights[f"gru.{parameter}_{layer_name}"]
            for parameter in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        size = weight_hh.shape[1]
        states = [np.zeros((len(inputs), size), np.float32)]
        for input_term in (inputs @ weight_ih.T + bias_ih).swapaxes(0, 1):
            state_term = states[-1] @ weight_hh.T + bias_hh
            gates = 0.5 + 0.5 * np.tanh((input_term + state_term)[:, : 2 * size] / 2)  # Sigmoid.
            reset, update = gates[:, :size], gates[:, size:]
            candidate = np.tanh(input_term[:, 2 * size :] + reset * state_term[:, 2 * size :])
            states.append(candidate + update * (states[-1] - candidate))
        return np.stack(states[1:], axis=1)


def build_network_inputs(mfccs: Array, features: Array, gap: range | None) -> Array:
    """Concatenate normalized `mfccs`, a context mask and the context: float32 [frames, inputs].

    Of `features` [frames, context columns], only the `CONTEXT_FRAMES` rows on each side of `gap`
    are read. The mask is 1 there, -1 in the gap and 0 elsewhere. If `gap` is None, all are 0.
    """
    mfccs = mfccs.copy()
    mfccs[:, 0] -= mfccs[:, 0].max()  # Makes the input independent of the recording level.
    mask, context = np.zeros((len(mfccs), 1)), np.zeros_like(features)
    if gap is not None:
        known = np.r_[gap.start - CONTEXT_FRAMES : gap.start, gap.stop : gap.stop + CONTEXT_FRAMES]
        mask[gap], mask[known] = -1, 1
        context[gap] = interpolate_gap(features[[gap.start - 1, gap.stop]], len(gap))
        context[known] = features[known]
    return np.hstack([mfccs, mask, context], dtype=np.float32)


def interpolate_gap(ends: Array, gap_length: int) -> Array:
    """Return [gap_length, columns], linearly spaced strictly between `ends` [2, columns]."""
    return np.linspace(ends[0], ends[1], gap_length + 2)[1:-1]


def build_boundary_corrections(frame_count: int, gap: range) -> Array:
    """Return float32 [3, frames, frames]: one matrix each for body, appearance and mouth.

    Each maps the residuals of the two frames next to `gap` to corrections that decay inside it.
    """
    offsets, length = np.arange(1, len(gap) + 1), len(gap) + 1
    weights = np.sinh(offsets / _DECAY_FRAMES) / np.sinh(length / _DECAY_FRAMES)
    matrices = np.zeros((len(weights), frame_count, frame_count), np.float32)
    matrices[:, gap, gap.start - 1], matrices[:, gap, gap.stop] = weights[:, ::-1], weights
    return matrices
