"""Overlap detection between a take and its retake, on audio with a known time mapping."""

import numpy as np
import pytest
from scipy.io import wavfile

from segue.audio.onsets import SAMPLE_RATE_HZ
from segue.audio.overlap import compute_loudness_ratio, find_overlap, find_overlap_in_samples
from segue.core.errors import SegueError
from segue.core.times import parse_span
from segue.synthetic import Dance, MarimbaTake

TAKE = MarimbaTake(seed=1, duration_s=9.6)
RETAKE = MarimbaTake(seed=2, melody=1, first_beat=8, bpm=105, duration_s=8)


def add_noise(samples, gain=1.0):
    noise = np.random.default_rng(len(samples)).standard_normal(len(samples))
    return (gain * (samples + 0.005 * noise)).astype(np.float32)


def write_wav(path, samples):
    wavfile.write(path, SAMPLE_RATE_HZ, samples)
    return path


def synthesize_bars(*seeds):
    """Return one bar of each seed's melody, so that bars can repeat exactly."""
    bars = [MarimbaTake(seed=seed, duration_s=2.4).sound(SAMPLE_RATE_HZ) for seed in seeds]
    return add_noise(np.hstack(bars))


def test_find_overlap_aligns_every_attack_of_a_different_performance(tmp_path):
    first = write_wav(tmp_path / "a.wav", add_noise(TAKE.sound(SAMPLE_RATE_HZ)))
    second = write_wav(tmp_path / "b.wav", add_noise(RETAKE.sound(SAMPLE_RATE_HZ), gain=0.5))
    overlap = find_overlap(first, second)
    attacks_s = np.array([note.time_s for note in TAKE.notes if 5 < note.time_s < 9.4])
    mapped_s = np.interp(attacks_s, overlap.first_s, overlap.second_s)
    assert mapped_s == pytest.approx((attacks_s - 4.8) * 100 / 105, abs=0.003)
    assert not overlap.is_same_recording
    assert compute_loudness_ratio(first, second, overlap) == pytest.approx(2, rel=0.08)
    costs_before = np.interp(attacks_s - 0.02, overlap.first_s, overlap.splice_cost)
    costs_after = np.interp(attacks_s + 0.02, overlap.first_s, overlap.splice_cost)
    assert costs_before.max() < costs_after.min()


def test_find_overlap_is_sample_exact_for_trimmed_copies_of_one_recording(tmp_path):
    samples = add_noise(MarimbaTake(seed=3, duration_s=14).sound(SAMPLE_RATE_HZ))
    first = write_wav(tmp_path / "a.wav", samples)
    second = write_wav(tmp_path / "b.wav", samples[50_001:] / 3)
    overlap = find_overlap(
        first, second, first_span=parse_span("1-8"), second_span=parse_span("3-11")
    )
    assert overlap.is_same_recording
    assert overlap.first_s - overlap.second_s == pytest.approx(50_001 / SAMPLE_RATE_HZ, abs=1e-9)
    assert overlap.second_s[0] == pytest.approx(3.1, abs=0.1)
    assert overlap.first_s[-1] == pytest.approx(7.9, abs=0.1)


def test_find_overlap_matches_the_last_occurrence_of_a_repeated_passage():
    overlap = find_overlap_in_samples(synthesize_bars(1, 2, 3, 1, 2), synthesize_bars(1, 2, 3, 4))
    assert overlap.first_s - overlap.second_s == pytest.approx(7.2, abs=0.003)


def test_find_overlap_excludes_a_trailing_mistake_and_leading_silence():
    mistake = MarimbaTake(seed=2, bpm=140, duration_s=1.5).sound(SAMPLE_RATE_HZ)
    first = np.hstack([TAKE.sound(SAMPLE_RATE_HZ), mistake, np.zeros(5 * SAMPLE_RATE_HZ)])
    second = np.hstack([np.zeros(4 * SAMPLE_RATE_HZ), RETAKE.sound(SAMPLE_RATE_HZ)])
    overlap = find_overlap_in_samples(add_noise(first), add_noise(second))
    assert overlap.first_s[[0, -1]] == pytest.approx([4.8, 9.6], abs=0.4)
    mapped_s = np.interp(7.2, overlap.first_s, overlap.second_s)
    assert mapped_s == pytest.approx(4 + 4 * 60 / 105, abs=0.003)


@pytest.mark.parametrize(
    "samples",
    [
        Dance().sound(SAMPLE_RATE_HZ),
        np.zeros(SAMPLE_RATE_HZ),
        add_noise(np.zeros(5 * SAMPLE_RATE_HZ)),
        np.ones(9),
    ],
    ids=["different music", "silence", "noise", "nine samples"],
)
def test_find_overlap_rejects_unrelated_audio(tmp_path, samples):
    first = write_wav(tmp_path / "a.wav", TAKE.sound(SAMPLE_RATE_HZ))
    second = write_wav(tmp_path / "b.wav", samples.astype(np.float32))
    with pytest.raises(SegueError, match=r"start of .*b.wav does not repeat the end of .*a.wav"):
        find_overlap(first, second)


@pytest.mark.parametrize(("overlap_s", "polarity"), [(20, 1), (50, 1), (90, -1), (140, 1)])
def test_find_overlap_handles_any_duration_and_polarity(tmp_path, overlap_s, polarity):
    rng, times_s = np.random.default_rng(0), np.arange(SAMPLE_RATE_HZ // 4) / SAMPLE_RATE_HZ
    pitches_hz = 220 * 2 ** (rng.integers(0, 30, (800, 1)) / 12)
    samples = (0.3 * np.sin(2 * np.pi * pitches_hz * times_s) * np.exp(-9 * times_s)).ravel()
    offset_s = 150 - overlap_s
    first = write_wav(tmp_path / "a.wav", add_noise(samples[: 150 * SAMPLE_RATE_HZ]))
    retake = add_noise(samples[offset_s * SAMPLE_RATE_HZ :], polarity)
    overlap = find_overlap(first, write_wav(tmp_path / "b.wav", retake))
    assert overlap.first_s - overlap.second_s == pytest.approx(offset_s, abs=1e-4)
    with pytest.raises(SegueError, match="does not repeat"):
        find_overlap(first, write_wav(tmp_path / "c.wav", add_noise(samples[::-1])))
