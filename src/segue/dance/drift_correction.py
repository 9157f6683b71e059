"""Deciding whether a dance was performed to this music, and if so removing only its drift.

A dancer who follows the music also syncopates deliberately, so forcing every stop onto the beat
grid would damage correct timing.
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.dance.analysis import DanceAnalysis
from segue.dance.drift import Drift, estimate_drift
from segue.dance.motion import smooth_signal
from segue.dance.time_map import Anchors

# A dance also partly fits music that is slightly off its tempo, or in a simple ratio to it.
_ALTERNATIVE_TEMPO_FACTORS = (0.95, 1.05, 2 / 3, 3 / 2, 3 / 4, 4 / 3)
_MAX_FREEZE_SPEED_RATIO = 0.27
_MAX_LAG_SLOPE = 0.35


@dataclass(frozen=True)
class EvidenceThreshold:
    """The evidence required to conclude that the dance follows the music."""

    min_evidence: float
    requires_best_tempo: bool
    """Whether the music's tempo must fit the dance better than the alternative tempos."""


def follows_music(
    analysis: DanceAnalysis, drift: Drift, beats_s: Array, threshold: EvidenceThreshold
) -> bool:
    """Return whether `drift` is credible, so that aligning every accent would do harm.

    The margin of the music's tempo over the best alternative adds to the evidence.
    """
    if _has_freezes_on_beats(analysis):
        return False
    margin = np.inf
    for factor in _ALTERNATIVE_TEMPO_FACTORS:
        alternative = estimate_drift(analysis.pulse_signals, beats_s / factor)
        margin = min(margin, drift.tempo_score - alternative.tempo_score)
        if margin < 0 or drift.evidence + margin < threshold.min_evidence:
            return not threshold.requires_best_tempo and drift.evidence >= threshold.min_evidence
    return True


def compute_drift_anchors(drift: Drift, *, end_s: float) -> Anchors:
    """Return anchors that cancel the lag, tapering to zero at 0 and `end_s`, the source's ends."""
    interior_s = drift.times_s[(drift.times_s > 0) & (drift.times_s < end_s)]
    source_s = np.r_[0, interior_s, end_s]
    lags_s = np.r_[0, np.interp(interior_s, drift.times_s, drift.lags_s), 0]
    max_lags_s = _MAX_LAG_SLOPE * np.minimum(source_s, end_s - source_s)
    return Anchors(source_s - np.clip(lags_s, -max_lags_s, max_lags_s), source_s)


def _has_freezes_on_beats(analysis: DanceAnalysis) -> bool:
    """Return whether the body nearly stops on each motion beat, which makes them unambiguous."""
    speed_ratio = analysis.speed / (smooth_signal(analysis.speed, 0.5) + 1e-6)
    ratios_on_beats = np.interp(analysis.beats_s, analysis.times, speed_ratio)
    return bool(np.median(ratios_on_beats) < _MAX_FREEZE_SPEED_RATIO)
