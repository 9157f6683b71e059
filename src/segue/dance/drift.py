"""Estimating a dance's time-varying lag relative to the music that it was performed to.

Each dance has its own pattern of speed and bounce within a beat: a house dancer's limbs stop
between half-beats, while the body drops exactly on the beat. Expectation-maximization therefore
alternates between that pattern (the template) and the slowly varying lag that makes it sharpest
and puts repeated moves at the same beat phase.

drift = estimate_drift(compute_pulse_signals(motion), music_beats_s)
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.dance.lag_model import BLOCK_S, BLOCK_SAMPLES, LAGS_S, compute_lag_posterior
from segue.dance.motion import MOTION_RATE_HZ
from segue.dance.pulse import SPEED_CHANNEL, compute_beat_phase, estimate_constant_lag
from segue.dance.self_similarity import compute_phase_affinity, synchronize_phases

_HARMONICS = np.array([1, 2])
_WINDOW_BLOCKS, _OVERLAP_BLOCKS = 150, 30
_INDEPENDENT_SAMPLES_PER_BLOCK = 1.6
_NEIGHBOR_BLOCKS = 2
_PRIOR_HALF_BEAT_SPEED_DIP = 0.12
_REPETITION_WEIGHT = 7.0
_EM_ITERATIONS = 4
_ZERO_LAG_EVIDENCE_RANGE = (0.5, 3.0)
# Dancers who are on the beat still measure this far from it, between moves and on average.
_STYLE_JITTER_S = 0.02
_STYLE_LAG_RANGE_S = (0.07, 0.09)


@dataclass(frozen=True)
class Drift:
    """At `times_s` the dance is `lags_s` seconds behind the music."""

    times_s: Array
    lags_s: Array
    evidence: float
    """The log-likelihood ratio of the dance following these beats to its not following them."""
    tempo_score: float
    """The same including repeated moves. It is inflated, so valid only for comparing tempos."""


def estimate_drift(signals: Array, beats_s: Array) -> Drift:
    """Fit the lag of pulse `signals` ([T, 7], from time 0) behind at least two `beats_s`.

    A long dance is fitted in overlapping one-minute windows, since its style may change.
    """
    block_count = len(signals) // BLOCK_SAMPLES
    if block_count < 2 * _NEIGHBOR_BLOCKS + 2:
        return Drift(np.zeros(1), np.zeros(1), 0.0, 0.0)
    size = min(block_count, _WINDOW_BLOCKS)
    window_count = 1 + -(-(block_count - size) // (_WINDOW_BLOCKS - _OVERLAP_BLOCKS))
    lags_s, weights, scores = np.zeros(block_count), np.zeros(block_count), []
    taper = np.hanning(size + 2)[1:-1]
    for start in np.linspace(0, block_count - size, window_count).astype(int):
        window = signals[start * BLOCK_SAMPLES : (start + size) * BLOCK_SAMPLES]
        window_lags_s, *window_scores = _LagEstimator(window, beats_s - start * BLOCK_S).fit_lags()
        lags_s[start : start + size] += taper * window_lags_s
        weights[start : start + size] += taper
        scores.append(window_scores)
    times_s = (np.arange(block_count) + 0.5) * BLOCK_S
    return Drift(times_s, lags_s / weights, *np.mean(scores, axis=0))


class _LagEstimator:
    """Fits one window. A posterior is [blocks, lags]: the probability of each of `LAGS_S`."""

    def __init__(self, signals: Array, beats_s: Array) -> None:
        self._signals, self._beats_s = signals, beats_s
        self._period_s = float(np.median(np.diff(beats_s)))
        phase = compute_beat_phase(beats_s, np.arange(len(signals)) / MOTION_RATE_HZ)
        # Whitening keeps correlated signals from being counted twice.
        eigenvalues, eigenvectors = np.linalg.eigh(signals.T @ signals / len(signals))
        whitened = signals @ eigenvectors / np.sqrt(eigenvalues + 0.5)
        terms = np.exp(-2j * np.pi * phase[:, None] * _HARMONICS)[..., None] * whitened[:, None]
        self._spectra = terms.reshape(-1, BLOCK_SAMPLES, *terms.shape[1:]).mean(axis=1)
        speed_dip = -signals[:, SPEED_CHANNEL] @ whitened / len(signals)
        self._prior_template = np.outer(_HARMONICS == 2, _PRIOR_HALF_BEAT_SPEED_DIP * speed_dip)
        self._affinity = compute_phase_affinity(signals, phase)
        self._lag_phasors = self._compute_phasors(LAGS_S)

    def fit_lags(self) -> tuple[Array, float, float]:
        """Return each block's lag in seconds, `Drift.evidence` and `Drift.tempo_score`."""
        zero_lag = np.tile(LAGS_S == 0, (len(self._spectra), 1))
        initializations = [zero_lag] + [
            compute_lag_posterior(2 * self._compute_similarity(phasors))[0]
            for phasors in synchronize_phases(self._affinity, count=2)
        ]
        posterior, tempo_score = max(map(self._run_em, initializations), key=lambda fit: fit[1])
        drifting = compute_lag_posterior(self._score_template(self._average_phasors(posterior)))[1]
        on_time = self._score_template(self._average_phasors(zero_lag))[zero_lag].sum()
        # If the template is clearly sharper at zero lag, the lags are variation between repeats.
        gain = np.interp(min(on_time, on_time - drifting), _ZERO_LAG_EVIDENCE_RANGE, (1, 0))
        return self._shrink_lags(posterior, gain), float(max(drifting, on_time)), tempo_score

    def _run_em(self, posterior: Array) -> tuple[Array, float]:
        for _ in range(_EM_ITERATIONS):
            phasors = self._average_phasors(posterior)
            repetition = self._compute_similarity(self._affinity @ phasors[:, 1])
            log_emissions = self._score_template(phasors) + _REPETITION_WEIGHT * repetition
            posterior, log_likelihood = compute_lag_posterior(log_emissions)
        return posterior, log_likelihood

    def _compute_phasors(self, lags_s: Array) -> Array:
        """Return [harmonics, lags]: the phasors that cancel `lags_s`."""
        return np.exp(2j * np.pi * _HARMONICS[:, None] * lags_s / self._period_s)

    def _average_phasors(self, posterior: Array) -> Array:
        """Return expected phasors [blocks, harmonics] about the mean lag, which is unobservable."""
        mean_lag_s = (posterior @ LAGS_S).mean()
        return (posterior @ self._lag_phasors.T) * self._compute_phasors(-mean_lag_s).T

    def _compute_similarity(self, phasors: Array) -> Array:
        """Return [blocks, lags]: each block's half-beat phasor projected onto each lag's."""
        return (phasors.conj()[:, None] * self._lag_phasors[1]).real

    def _score_template(self, phasors: Array) -> Array:
        """Return [blocks, lags]: each block's log-likelihood under the other blocks' template.

        Leaving out a block and its neighbors keeps noise from reinforcing itself.
        """
        indices = np.arange(len(phasors))
        is_distant = np.abs(indices[:, None] - indices) > _NEIGHBOR_BLOCKS
        counts = is_distant.sum(axis=1)[:, None, None]
        aligned = self._spectra * phasors[..., None]
        residual = np.tensordot(is_distant, aligned, axes=1) / counts - self._prior_template
        noise_power = 1.5 * np.mean(np.abs(self._spectra) ** 2, axis=0) / counts
        power = np.abs(residual) ** 2
        template = self._prior_template + residual * power / (power + noise_power + 1e-12)
        cross_spectra = np.einsum("bhs,bhs->bh", template.conj(), self._spectra)
        correlation = (cross_spectra @ self._lag_phasors).real
        energy = (np.abs(template) ** 2).sum(axis=(1, 2))
        return (2 * correlation - energy[:, None]) * _INDEPENDENT_SAMPLES_PER_BLOCK

    def _shrink_lags(self, posterior: Array, gain: float) -> Array:
        """Return the expected lags, minus what style and posterior variance could explain."""
        lags_s = posterior @ LAGS_S
        variance = np.mean(posterior @ LAGS_S**2 - lags_s**2)
        lags_s -= lags_s.mean()
        mean_s = estimate_constant_lag(self._signals, self._beats_s, lags_s.repeat(BLOCK_SAMPLES))
        factor = max(0.0, 1 - (_STYLE_JITTER_S**2 + variance / 2) / (lags_s.var() + 1e-9))
        return lags_s * factor * gain + mean_s * np.interp(abs(mean_s), _STYLE_LAG_RANGE_S, (0, 1))
