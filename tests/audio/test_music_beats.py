"""Beat tracking and onset detection in audio."""

import numpy as np
import pytest

from segue.audio.beats import find_beats
from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.dance.metrics import compute_detection_scores
from segue.media.audio import read_mono
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import compute_nearest_distances


def create_clicks(times_s, duration_s, *, pitch_hz=1000):
    sample_times_s = np.arange(duration_s * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    elapsed_s = sample_times_s - np.reshape(times_s, (-1, 1))
    envelopes = (elapsed_s >= 0) & (elapsed_s < 0.02)
    return (np.sin(2 * np.pi * pitch_hz * elapsed_s) * envelopes).sum(axis=0).astype(np.float32)


@pytest.mark.parametrize(("bpm", "gain"), [(66, 1), (97.3, 0.01), (120, 1), (150, 1)])
def test_find_beats_locates_click_attacks(bpm, gain):
    times_s = np.arange(0.313, 7.9, 60 / bpm)
    assert find_beats(gain * create_clicks(times_s, 8)) == pytest.approx(times_s, abs=0.004)


def test_find_beats_prefers_kick_drum_to_hi_hat():
    dance = Dance(duration_s=8, bpm=108)
    assert find_beats(dance.sound(SAMPLE_RATE_HZ)) == pytest.approx(dance.beats, abs=0.01)


@pytest.mark.parametrize("bpm", [70, 140])
def test_find_beats_resolves_tempo_octave_from_bpm(bpm):
    strong_s = np.arange(0.2, 11.3, 60 / 70)
    weak_clicks = 0.6 * create_clicks(strong_s + 30 / 70, 12, pitch_hz=4000)
    beats_s = find_beats(create_clicks(strong_s, 12) + weak_clicks, bpm=bpm - 2)
    assert beats_s == pytest.approx(np.arange(0.2, strong_s[-1] + 0.5, 60 / bpm), abs=0.004)


def test_find_beats_tracks_increasing_tempo():
    times_s = np.cumsum(60 / np.linspace(100, 125, 35))
    assert find_beats(create_clicks(times_s, 19)) == pytest.approx(times_s, abs=0.004)


def test_find_beats_skips_leading_and_trailing_silence():
    times_s = np.arange(4, 9, 0.5)
    assert find_beats(create_clicks(times_s, 13)) == pytest.approx(times_s, abs=0.004)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(5 * SAMPLE_RATE_HZ),
        np.sin(np.arange(5 * SAMPLE_RATE_HZ) * 0.1),
        np.random.default_rng(0).normal(0, 0.1, 10 * SAMPLE_RATE_HZ),
    ],
    ids=["empty", "silence", "tone", "noise"],
)
def test_find_beats_returns_none_for_audio_without_pulse(samples):
    assert not len(find_beats(samples.astype(np.float32)))


def test_find_onsets_locates_irregular_clicks():
    times_s = [0.31, 0.5, 1.27, 1.44, 2.6]
    assert find_onsets(create_clicks(times_s, 3)) == pytest.approx(times_s, abs=0.004)


def test_find_beats_matches_annotation_of_real_music(data):
    expected_s = np.loadtxt(data / "music/tutorial_easy.beats.txt")
    beats_s = find_beats(read_mono(data / "music/tutorial_easy.ogg", sample_rate=SAMPLE_RATE_HZ))
    assert compute_detection_scores([expected_s], [beats_s]).f_measure > 0.9
    assert np.median(compute_nearest_distances(expected_s, beats_s)) < 0.02
