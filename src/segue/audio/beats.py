"""Beat tracking for music, with each beat refined to its attack.

beats_s = find_beats(read_mono("song.mp3", sample_rate=SAMPLE_RATE_HZ))
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from segue.audio import onsets, tempo
from segue.audio.onsets import BAND_CENTERS_HZ, FRAMES_PER_S, SAMPLE_RATE_HZ
from segue.core.arrays import Array

__all__ = ["SAMPLE_RATE_HZ", "find_beats"]

# Bass drum and chords mark the beat; cymbals fall between beats equally often.
_REGISTER_EDGES_HZ = [0, 200, 3000, SAMPLE_RATE_HZ]
_REGISTER_WEIGHTS = np.array([0.7, 1.0, 0.5])
_ONSET_WEIGHT = 0.6
_BASS_CUTOFF_HZ, _BASS_WEIGHT = 150, 0.7
_METER_TEMPLATE = [(-0.5, 0.4), (0.5, 0.4), (0.25, -0.45)]  # (offset in beats, weight)
_MIN_DURATION_S = 1.5
_MIN_CLARITY = 0.15
_MAX_JITTER_S = 0.012
_MIN_FLUX = 0.01
_TIGHTNESS = 300.0
_MIN_ATTACK_SHARPNESS = 2.0
_MAX_ATTACK_DEVIATION_S = 0.02


def find_beats(samples: Array, *, bpm: float | None = None) -> Array:
    """Return increasing beat times in seconds, or an empty array if there is no pulse.

    `samples` is mono at `SAMPLE_RATE_HZ`. `bpm` is the approximate tempo: it resolves octave
    ambiguity, and disables the check of pulse clarity.

    Onset strength gives a tempo curve. Beats lie on a uniform grid if the tempo is constant, and
    are otherwise tracked by dynamic programming (Ellis, 2007). Each then snaps to its attack.
    """
    if len(samples) < _MIN_DURATION_S * SAMPLE_RATE_HZ:
        return np.zeros(0)
    spectrogram = onsets.compute_spectrogram(samples)
    flux = onsets.compute_spectral_flux(spectrogram)
    if np.percentile(flux.mean(axis=1), 99) < _MIN_FLUX:
        return np.zeros(0)
    envelopes = _compute_onset_envelopes(flux)
    periods, clarity = tempo.track_period(envelopes, bpm=bpm)
    strength = envelopes.sum(axis=1)
    accents = _compute_loudness_increase(spectrogram) + _ONSET_WEIGHT * strength / strength.std()
    scores = _apply_meter_template(accents, periods)
    # The tracker switches to the off-beat where that is temporarily louder; a grid cannot.
    period = tempo.find_constant_period(strength, periods)
    frames = _fit_grid(scores, period) if period else _track_beats(scores / scores.std(), periods)
    beats_s = _trim_silent_beats(frames, flux.mean(axis=1)) / FRAMES_PER_S
    if len(beats_s) < 3:
        return np.zeros(0)
    attacks_s, sharpness = onsets.locate_attacks(samples, beats_s)
    # Quiet music can have low clarity, but its attacks are more regular than speech or noise.
    is_regular = len(beats_s) >= 6 and np.median(np.abs(np.diff(attacks_s, 2))) < _MAX_JITTER_S
    if bpm is None and clarity < _MIN_CLARITY and not is_regular:
        return np.zeros(0)
    return _snap_to_attacks(beats_s, attacks_s, sharpness > _MIN_ATTACK_SHARPNESS)


def _compute_onset_envelopes(flux: Array) -> Array:
    """Return [frames, registers]: onset strength above its local mean, weighted by register."""
    registers = np.digitize(BAND_CENTERS_HZ, _REGISTER_EDGES_HZ) - 1
    strength = np.column_stack([flux[:, registers == index].mean(axis=1) for index in range(3)])
    strength = gaussian_filter1d(strength, 1.2, axis=0)
    envelopes = strength - gaussian_filter1d(strength, 25, axis=0)
    std = envelopes.std(axis=0)
    return envelopes / (std + 0.5 * std.mean()) * _REGISTER_WEIGHTS


def _compute_loudness_increase(spectrogram: Array) -> Array:
    """Return [frames]: the level of the next 80 ms less the preceding level, emphasizing the bass.

    Spectral flux is as high for a hi-hat as for a bass drum; this separates the two.
    """
    total = np.zeros(len(spectrogram))
    bass = spectrogram[:, BAND_CENTERS_HZ < _BASS_CUTOFF_HZ].mean(axis=1)
    for level, weight in ((np.sqrt(spectrogram).mean(axis=1), 1.0), (bass, _BASS_WEIGHT)):
        sums = np.cumsum(np.pad(level, 8))
        increase = (sums[15:-1] - sums[7:-9]) / 8 - (sums[5:-11] - sums[:-16]) / 5
        total += weight * increase / (increase.std() + 0.05 * spectrogram.mean())
    return total


def _apply_meter_template(accents: Array, periods: Array) -> Array:
    """Return [frames]: a beat score from the `accents` around each frame.

    A beat has an accented half-beat on both sides, and the next sixteenth is the weakest. Neither
    holds for a syncopated sixteenth.
    """
    scores, frames = accents, np.arange(len(accents))
    for offset, weight in _METER_TEMPLATE:
        scores = scores + weight * np.interp(frames + offset * periods, frames, accents)
    return scores


def _fit_grid(scores: Array, period: float) -> Array:
    """Return evenly spaced frame indices at the phase with the highest mean score."""
    profile = tempo.fold_by_phase(scores, period)
    frames = np.arange(profile.argmax() / len(profile) - 1, len(scores) / period) * period
    return frames[(frames > -3) & (frames < len(scores) - 1)].clip(0).round().astype(int)


def _track_beats(scores: Array, periods: Array) -> Array:
    """Return the frames that maximize total score less a penalty for deviation from `periods`."""
    totals = scores.astype(float)
    backpointers = np.full(len(scores), -1)
    for frame, period in enumerate(periods):
        intervals = np.arange(round(0.7 * period), min(round(1.4 * period), frame) + 1)
        if len(intervals):
            candidates = totals[frame - intervals] - _TIGHTNESS * np.log(intervals / period) ** 2
            best_index = candidates.argmax()
            if candidates[best_index] > 0 or frame > period:
                totals[frame] += candidates[best_index]
                backpointers[frame] = frame - intervals[best_index]
    last_interval = min(round(periods[-1]), len(totals))
    frames = [len(totals) - last_interval + int(totals[-last_interval:].argmax())]
    while backpointers[frames[-1]] >= 0:
        frames.append(backpointers[frames[-1]])
    return np.array(frames[::-1])


def _trim_silent_beats(frames: Array, strength: Array) -> Array:
    """Drop the beat `frames` in the silence before and after the music."""
    beat_strength = gaussian_filter1d(strength, 2)[frames]
    active_indices = np.flatnonzero(beat_strength >= 0.1 * np.percentile(beat_strength, 75))
    return frames[active_indices[0] : active_indices[-1] + 1]


def _snap_to_attacks(beats_s: Array, attacks_s: Array, is_sharp: Array) -> Array:
    """Move each beat to its attack, or by the median offset if that is weak or an outlier."""
    if not is_sharp.any():
        return beats_s
    # Flux peaks are offset from attacks by an amount that depends on the instruments.
    expected_s = beats_s + np.median((attacks_s - beats_s)[is_sharp])
    is_inlier = is_sharp & (np.abs(attacks_s - expected_s) <= _MAX_ATTACK_DEVIATION_S)
    return np.maximum(np.where(is_inlier, attacks_s, expected_s), 0)
