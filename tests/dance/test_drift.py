"""Drift estimation on pulse signals with a known lag."""

import numpy as np
import pytest

from segue.dance.drift import estimate_drift
from segue.dance.pulse import BOUNCE_CHANNEL, SPEED_CHANNEL

BEATS_S = np.arange(300) * 0.55


def create_signals(duration_s, compute_lag, *, stops_between_beats=True):
    """Simulate a dancer who drops on each beat and stops between half-beats, at 0 dB SNR."""
    times = np.arange(duration_s * 60) / 60
    phase = 2 * np.pi * (times - compute_lag(times)) / 0.55
    signals = np.random.default_rng(0).normal(0, 0.7, (len(times), 7))
    signals[:, BOUNCE_CHANNEL] += np.cos(phase)
    signals[:, SPEED_CHANNEL] += (0.5 if stops_between_beats else -0.5) * np.cos(2 * phase)
    return signals


@pytest.mark.parametrize("duration_s", [30, 130])
def test_estimate_drift_recovers_sinusoidal_lag(duration_s):
    def compute_lag(times):
        return 0.12 * np.sin(2 * np.pi * times / 7.5)

    drift = estimate_drift(create_signals(duration_s, compute_lag), BEATS_S)
    expected_s = compute_lag(drift.times_s)
    assert np.std(drift.lags_s - expected_s) < 0.3 * np.std(expected_s)
    assert drift.evidence > 10


def test_estimate_drift_returns_zero_lag_despite_stops_between_beats():
    assert np.abs(estimate_drift(create_signals(30, np.zeros_like), BEATS_S).lags_s).max() < 0.01


def test_estimate_drift_recovers_constant_lag():
    drift = estimate_drift(create_signals(30, lambda _: 0.11, stops_between_beats=False), BEATS_S)
    assert drift.lags_s == pytest.approx(0.11, abs=0.015)


def test_estimate_drift_finds_no_evidence_at_wrong_tempo():
    assert estimate_drift(create_signals(30, np.zeros_like), BEATS_S * 1.27).evidence < 0.5
