"""Synthesized instruments. Each returns mono float32 samples that start at the onset."""

from collections.abc import Iterable

import numpy as np

from segue.core.arrays import Array

_PEAK = 0.95


def mix_events(events: Iterable[tuple[float, Array]], duration_s: float, sample_rate: int) -> Array:
    """Sum `events` (start time in seconds, samples) and soft-clip. Starts may be out of range."""
    mix = np.zeros(round(duration_s * sample_rate), np.float32)
    for start_s, samples in events:
        start = round(start_s * sample_rate)
        overlap = samples[max(-start, 0) : max(len(mix) - start, 0)]
        mix[max(start, 0) :][: len(overlap)] += overlap
    return _PEAK * np.tanh(mix / _PEAK)


def synthesize_marimba(pitch: int, sample_rate: int) -> Array:
    """Synthesize a bar at MIDI `pitch`, with overtones near the 4th and 10th harmonics."""
    decay_s = 0.3 * 2 ** ((60 - pitch) / 24)
    partials = [(1, 1.0, decay_s), (3.98, 0.4, decay_s / 4), (9.9, 0.14, decay_s / 14)]
    tone = _sum_partials(pitch, partials, 1.6, sample_rate)
    transient = _make_noise_burst(0.003, sample_rate)
    tone[: len(transient)] += 0.12 * transient
    return tone


def synthesize_bass(pitch: int, sample_rate: int) -> Array:
    """Synthesize a short plucked bass note at MIDI `pitch`."""
    partials = [(harmonic, 1 / harmonic, 0.2 / harmonic**0.5) for harmonic in range(1, 6)]
    return _sum_partials(pitch, partials, 0.45, sample_rate)


def synthesize_chord(pitches: Iterable[int], sample_rate: int) -> Array:
    """Synthesize MIDI `pitches` on an electric piano."""
    partials = [(1, 1.0, 0.5), (2, 0.35, 0.25), (3, 0.12, 0.15), (7, 0.05, 0.04)]
    return np.mean([_sum_partials(pitch, partials, 1.4, sample_rate) for pitch in pitches], axis=0)


def synthesize_kick(sample_rate: int) -> Array:
    """Synthesize a bass drum: a falling tone, with the click of the beater."""
    times_s = _make_sample_times(0.4, sample_rate)
    cycles = 50 * times_s + 110 * 0.025 * (1 - np.exp(-times_s / 0.025))
    tone = np.sin(2 * np.pi * cycles) * np.exp(-times_s / 0.07)
    click = _make_noise_burst(0.002, sample_rate)
    tone[: len(click)] += 0.25 * click
    return tone


def synthesize_clap(sample_rate: int) -> Array:
    """Synthesize a hand clap."""
    return np.convolve(_make_noise_burst(0.035, sample_rate), np.full(4, 0.25, np.float32), "same")


def synthesize_hat(sample_rate: int) -> Array:
    """Synthesize a closed hi-hat."""
    return np.diff(_make_noise_burst(0.012, sample_rate), prepend=np.float32(0)) / 2


def _make_sample_times(duration_s: float, sample_rate: int) -> Array:
    return np.arange(round(duration_s * sample_rate), dtype=np.float32) / sample_rate


def _make_noise_burst(decay_s: float, sample_rate: int) -> Array:
    times_s = _make_sample_times(7 * decay_s, sample_rate)
    noise = np.random.default_rng(0).standard_normal(len(times_s), np.float32)
    return noise * np.exp(-times_s / decay_s)


def _sum_partials(
    pitch: int, partials: Iterable[tuple[float, float, float]], duration_s: float, sample_rate: int
) -> Array:
    """Sum decaying sinusoids, each (frequency ratio, amplitude, decay time in seconds)."""
    times_s = _make_sample_times(duration_s, sample_rate)
    frequency_hz = 440 * 2 ** ((pitch - 69) / 12)
    tone = np.zeros_like(times_s)
    for ratio, amplitude, decay_s in partials:
        if ratio * frequency_hz < sample_rate / 2:
            sinusoid = np.sin(2 * np.pi * ratio * frequency_hz * times_s)
            tone += amplitude * sinusoid * np.exp(-times_s / decay_s)
    return tone * np.minimum((duration_s - times_s) / 0.1, 1)
