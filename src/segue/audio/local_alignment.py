"""Local alignment (Smith and Waterman, 1981) of two performances, over semitone spectra.

The tempos may differ, and either take may have unmatched audio at its edge, such as a count-in, a
mistake or a spoken remark.
"""

import numpy as np
from scipy import ndimage

from segue.audio.onsets import SAMPLE_RATE_HZ
from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.core.arrays import Array

FRAMES_PER_S = 50
_HOP_LENGTH = SAMPLE_RATE_HZ // FRAMES_PER_S

_SEMITONE_EDGES_HZ = 440 * 2 ** (np.arange(-27.5, 48) / 12)
_DYNAMIC_RANGE_DB = 40
_BASELINE_SIMILARITY = 0.5
_WARP_COST = 0.12
_MIN_SCORE = 10.0
_MIN_GAIN_PER_FRAME = 0.1  # over the baseline
# Per active frame between a match and the takes' adjoining edges: the increase of the minimum
# score, and the cost when matches are ranked, which exceeds the gain of any one frame.
_UNMATCHED_MIN_SCORE, _UNMATCHED_COST = 0.2, 0.6
_STEPS = ((1, 1), (1, 2), (2, 1))


def align_edges(first: Array, second: Array) -> tuple[Array, Array, Array] | None:
    """Return the best match near the end of `first` and the start of `second`, or None.

    A match is each take's strictly increasing frame indices, and their similarity (up to 1).

    Both inputs are mono at `SAMPLE_RATE_HZ`. Among repeated bars, the match that leaves the
    least unmatched audio at those two edges is chosen.
    """
    first_notes, is_first_active = compute_note_features(first)
    second_notes, is_second_active = compute_note_features(second)
    similarity = first_notes @ second_notes.T
    scores, steps, origins = _accumulate_scores(similarity - _BASELINE_SIMILARITY)
    active_after = is_first_active[::-1].cumsum()[::-1].astype(np.float32)
    active_before = is_second_active.cumsum().astype(np.float32)
    unmatched_counts = active_after[:, None] + active_before[origins]
    lengths = np.arange(len(second_notes), dtype=np.int16) - origins
    min_scores = _MIN_SCORE + np.float32(_MIN_GAIN_PER_FRAME) * lengths
    is_valid = scores > min_scores + _UNMATCHED_MIN_SCORE * unmatched_counts
    if not is_valid.any():
        return None
    net_scores = np.where(is_valid, scores - _UNMATCHED_COST * unmatched_counts, -np.inf)
    rows, columns = _backtrack_path(net_scores, steps, origins)
    stop = scores[rows, columns].argmax() + 1  # the path past its maximum only loses score
    return rows[:stop], columns[:stop], similarity[rows[:stop], columns[:stop]]


def find_best_path(gains: Array) -> tuple[Array, Array]:
    """Return the rows and columns of the increasing local path with the highest sum of `gains`."""
    return _backtrack_path(*_accumulate_scores(gains))


def compute_note_features(samples: Array) -> tuple[Array, Array]:
    """Return note features [frames, features] of norm up to 1, and bool [frames]: not silent."""
    power = compute_band_power(samples, _SEMITONE_EDGES_HZ, SAMPLE_RATE_HZ, 2048, _HOP_LENGTH)
    level_db = convert_power_to_db(power)
    peak_db = np.percentile(level_db.max(axis=1), 90)
    floor_db = np.maximum(np.percentile(level_db, 20, axis=0), peak_db - _DYNAMIC_RANGE_DB)
    level_db = np.maximum(level_db, floor_db)
    # Subtracting the moving average removes the microphone, the room and the gain.
    notes = level_db - ndimage.uniform_filter1d(level_db, 3 * FRAMES_PER_S, axis=0)
    notes -= 0.7 * ndimage.uniform_filter1d(notes, 13, axis=1)
    deltas = ndimage.gaussian_filter1d(level_db, 1.2, axis=0, order=1)
    deltas -= 0.5 * ndimage.uniform_filter1d(deltas, 13, axis=1)
    features = np.hstack([notes, 4 * deltas])
    norms = np.linalg.norm(features, axis=1, keepdims=True)
    is_active = convert_power_to_db(power.max(axis=1)) > peak_db - 20
    return features / np.maximum(norms, 0.3 * np.median(norms) + 1), is_active


def _accumulate_scores(gains: Array) -> tuple[Array, Array, Array]:
    """Return the score, last step and first column of the best path that ends in each cell."""
    scores = np.zeros(np.add(gains.shape, 2), np.float32)
    origins = np.zeros(scores.shape, np.int16)
    steps = np.zeros(gains.shape, np.int8)
    columns = np.arange(gains.shape[1])
    costs = np.array([[0], [_WARP_COST], [_WARP_COST]], np.float32)
    for row in range(len(gains)):
        predecessors = [np.s_[row + 2 - dy, 2 - dx : -dx] for dy, dx in _STEPS]
        candidates = np.stack([scores[cells] for cells in predecessors]) - costs
        steps[row], best_scores = candidates.argmax(axis=0), candidates.max(axis=0)
        inherited_origins = np.choose(steps[row], [origins[cells] for cells in predecessors])
        origins[row + 2, 2:] = np.where(best_scores > 0, inherited_origins, columns)
        scores[row + 2, 2:] = np.maximum(np.maximum(best_scores, 0) + gains[row], 0)
    return scores[2:, 2:], steps, origins[2:, 2:]


def _backtrack_path(scores: Array, steps: Array, origins: Array) -> tuple[Array, Array]:
    """Return the rows and columns of the path that ends at the maximum of `scores`."""
    path = [np.array(np.unravel_index(scores.argmax(), scores.shape))]
    while path[-1][1] > origins[*path[0]]:
        path.append(path[-1] - _STEPS[steps[*path[-1]]])
    rows, columns = np.array(path[::-1]).T
    return rows, columns
