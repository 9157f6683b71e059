"""Computing the time map for each `--style` and `--match`.

retiming = retime_dance(analysis, beats_s, output_s, RetimeOptions(), music.evidence_threshold)
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.dance.accents import align_accents, align_dance
from segue.dance.alignment import align_greedily
from segue.dance.analysis import DanceAnalysis
from segue.dance.drift import estimate_drift
from segue.dance.drift_correction import EvidenceThreshold, compute_drift_anchors, follows_music
from segue.dance.metrics import insert_half_beats
from segue.dance.time_map import Anchors, interpolate_natural, interpolate_punch


@dataclass(frozen=True)
class RetimeOptions:
    """The options of `segue sync` that shape the time map. Raises `SegueError` if they conflict."""

    style: str = "natural"
    match: str = "auto"
    strength: float | None = None
    offset_s: float = 0.0
    """How long after its beat an accent is placed."""

    def __post_init__(self) -> None:
        if self.strength is not None and self.style != "punch":
            raise SegueError("--strength applies only to the punch style. Add --style punch.")
        if self.style == "punch" and self.match == "drift":
            raise SegueError("--style punch needs aligned accents. Leave out --match drift.")


@dataclass(frozen=True)
class Retiming:
    """A sampled time map. Times are seconds from the start of the dance."""

    match: str
    """The matching method that was used; never `auto`."""
    accents_s: Array
    output_s: Array
    source_s: Array
    """The source time for each of `output_s`, strictly increasing."""


def retime_dance(
    analysis: DanceAnalysis,
    beats_s: Array,
    output_s: Array,
    options: RetimeOptions,
    threshold: EvidenceThreshold,
) -> Retiming:
    """Fit a tracked dance to `beats_s`, and sample the time map at `output_s`."""
    if options.style == "punch" or options.match == "greedy":
        return retime_accents(analysis.beats_s, beats_s, output_s, options, end_s=analysis.end_s)
    if options.match != "accents":
        drift = estimate_drift(analysis.pulse_signals, beats_s)
        if options.match == "drift" or follows_music(analysis, drift, beats_s, threshold):
            anchors = compute_drift_anchors(drift, end_s=analysis.end_s)
            source_s = interpolate_natural(anchors, output_s)
            return Retiming("drift", analysis.beats_s, output_s, source_s)
    anchors = align_dance(analysis, beats_s)
    source_s = interpolate_natural(anchors, output_s, is_accent=_is_on_grid(anchors, beats_s))
    return Retiming("accents", analysis.beats_s, output_s, source_s)


def retime_accents(
    accents_s: Array, beats_s: Array, output_s: Array, options: RetimeOptions, *, end_s: float
) -> Retiming:
    """Fit exactly `accents_s` to `beats_s`, and sample the time map at `output_s`."""
    match = "greedy" if options.match == "greedy" else "accents"
    align = align_greedily if match == "greedy" else align_accents
    anchors = align(accents_s, beats_s, end_s=end_s)
    is_on_grid = _is_on_grid(anchors, beats_s)
    if options.style == "punch":
        is_kept = np.r_[True, is_on_grid[1:-1], True]
        anchors = Anchors(anchors.output_s[is_kept], anchors.source_s[is_kept])
        strength = 1.0 if options.strength is None else options.strength
        source_s = interpolate_punch(anchors, output_s, strength=strength)
    elif match == "greedy":  # Its speeds are unbounded, so a cubic might not be monotonic.
        source_s = np.interp(output_s, anchors.output_s, anchors.source_s)
    else:
        source_s = interpolate_natural(anchors, output_s, is_accent=is_on_grid)
    return Retiming(match, accents_s, output_s, source_s)


def _is_on_grid(anchors: Anchors, beats_s: Array) -> Array:
    """Return bool [anchors]: true for the interior anchors on a beat or half-beat."""
    return np.r_[False, np.isin(anchors.output_s[1:-1], insert_half_beats(beats_s)), False]
