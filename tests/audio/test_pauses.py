"""Pause detection on synthesized speech with known pauses, noise and music."""

import tracemalloc

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

import segue
from segue.audio.pauses import detect_pauses, find_pauses
from segue.audio.voice_activity import SAMPLE_RATE_HZ
from segue.core.errors import SegueError
from segue.synthetic import Dance, MarimbaTake


def make_times(duration_s):
    return np.arange(round(duration_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ


def make_vowel(duration_s, amplitude=0.2):
    times_s = make_times(duration_s)
    carrier = signal.sawtooth(2 * np.pi * (130 * times_s + 4 * np.sin(5 * times_s)))
    return amplitude * carrier * (0.7 + 0.3 * np.cos(2 * np.pi * 4 * times_s))


def make_noise(duration_s, rms, band_hz=(20, 7900)):
    rng = np.random.default_rng(round(100 * duration_s))
    bandpass = signal.butter(4, band_hz, "band", fs=SAMPLE_RATE_HZ, output="sos")
    noise = signal.sosfilt(bandpass, rng.standard_normal(round(duration_s * SAMPLE_RATE_HZ)))
    return rms * noise / noise.std()


def make_silence(duration_s):
    return np.zeros(round(duration_s * SAMPLE_RATE_HZ))


@pytest.fixture
def find_spans(tmp_path):
    """Return a function from audio segments to `find_pauses` spans, as seconds [spans, 2]."""

    def find_spans(*segments, background=0.0, **options):
        samples = (np.hstack(segments) + background).astype(np.float32)
        wavfile.write(tmp_path / "speech.wav", SAMPLE_RATE_HZ, samples)
        spans = find_pauses(tmp_path / "speech.wav", **options)
        return np.array([(span.start, span.end) for span in spans], float).reshape(-1, 2)

    return find_spans


@pytest.mark.parametrize("noise_rms", [0, 0.003])
def test_find_pauses_shortens_long_pauses_to_keep_pause(find_spans, noise_rms):
    speech = [np.hstack([make_silence(pause_s), make_vowel(1)]) for pause_s in (1, 0.4, 2)]
    options = {"background": make_noise(7.4, noise_rms), "min_pause_s": 0.6, "keep_pause_s": 0.4}
    spans_s = find_spans(*speech, make_silence(1), **options)
    assert spans_s == pytest.approx(np.array([(0, 0.8), (3.6, 5.2), (6.6, 7.4)]), abs=0.06)


def test_find_pauses_keeps_a_quiet_fricative_under_louder_rumble(find_spans):
    word = make_vowel(0.6), make_silence(0.1), make_noise(0.4, 0.003, (4000, 7500))
    noise = make_noise(4.1, 0.03, (20, 250)) + make_noise(4.1, 0.001)
    spans_s = find_spans(*word, make_silence(2), make_vowel(1), background=noise, keep_pause_s=0)
    ((start_s, end_s),) = spans_s
    assert 1.1 < start_s < 1.35 and 2.9 < end_s < 3.1


def test_find_pauses_keeps_distant_speech_and_removes_a_click(find_spans):
    word, pause, click = make_vowel(1), make_silence(1), make_noise(0.005, 0.01)
    speech = word, pause, make_vowel(1, amplitude=0.008), pause, click, pause, word
    spans_s = find_spans(*speech, background=make_noise(6.005, 0.0003))
    assert spans_s == pytest.approx(np.array([(1.125, 1.875), (3.125, 4.88)]), abs=0.06)


def test_find_pauses_adapts_to_a_step_in_the_noise_floor(find_spans):
    noise = np.hstack([make_noise(30, 0.001), make_noise(30, 0.01)])
    spans_s = find_spans(*[make_silence(1), make_vowel(3), make_silence(1)] * 12, background=noise)
    after_step_s = spans_s[(spans_s[:, 0] > 32) & (spans_s[:, 1] < 60)]
    assert after_step_s.mean(axis=1) == pytest.approx(np.arange(35, 60, 5), abs=0.15)


@pytest.mark.parametrize(
    "samples",
    [
        MarimbaTake(duration_s=10, bpm=70).sound(SAMPLE_RATE_HZ),
        Dance(duration_s=10, first_beat_s=0).sound(SAMPLE_RATE_HZ),
        np.hstack([make_vowel(2), 0.02 * np.sin(2 * np.pi * 440 * make_times(2)), make_vowel(2)]),
        make_vowel(8),
        make_noise(5, 0.05),
        make_silence(3),
        make_silence(0.001),
    ],
    ids=["marimba", "dance", "quiet sustained note", "no pause", "noise", "silence", "1 ms"],
)
def test_find_pauses_returns_nothing_for_continuous_audio(find_spans, samples):
    assert not find_spans(samples).size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_pause": 0}, "--min-pause 0 "),
        ({"min_pause": float("nan")}, "--min-pause nan "),
        ({"keep_pause": -1}, "--keep-pause -1 "),
        ({"min_pause": 0.5, "keep_pause": 1}, "--keep-pause 1 "),
    ],
)
def test_cut_rejects_invalid_pause_durations(tmp_path, options, message):
    video = MarimbaTake(duration_s=0.5, size=(64, 36)).write(tmp_path / "take.mp4")
    with pytest.raises(SegueError, match=message):
        segue.cut(video, tmp_path / "out.mp4", silences=True, **options)


@pytest.mark.parametrize("music_rms", [0.01, 0.002])
@pytest.mark.parametrize(
    "music", [MarimbaTake(duration_s=15), Dance(duration_s=15, first_beat_s=0)]
)
def test_find_pauses_keeps_pauses_with_background_music(find_spans, music, music_rms):
    samples = music.sound(SAMPLE_RATE_HZ)
    background = make_noise(15, 0.0003) + music_rms * samples / samples.std()
    assert not find_spans(*[make_vowel(1.5), make_silence(1.5)] * 5, background=background).size


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_find_pauses_does_not_classify_mains_hum_as_music(find_spans, mains_hz):
    noise = make_noise(15, 0.0003) + 0.003 * signal.sawtooth(2 * np.pi * mains_hz * make_times(15))
    assert len(find_spans(*[make_vowel(1.5), make_silence(1.5)] * 5, background=noise)) == 5


def test_find_pauses_does_not_split_a_pause_at_a_quiet_breath(find_spans):
    breath = make_noise(0.25, 0.0015, (900, 4000))
    speech = make_vowel(1), make_silence(0.4), breath, make_silence(0.3), make_vowel(1)
    spans_s = find_spans(*speech, background=make_noise(2.95, 0.0001))
    assert spans_s == pytest.approx(np.array([(1.125, 1.825)]), abs=0.06)


def test_find_pauses_finds_the_pause_in_a_real_take(data):
    (span,) = find_pauses(data / "speakers" / "remotion_take1.mp4")
    assert (span.start, span.end) == pytest.approx((2.68, 3.17), abs=0.06)


def test_detect_pauses_uses_far_less_memory_than_the_audio():
    sentence = np.hstack([make_vowel(4), make_silence(1)]) + make_noise(5, 0.001)
    sentence = sentence.astype(np.float32)

    def read_samples(start, count):
        return sentence.take(np.arange(start, start + count) % len(sentence))[None]

    def measure_peak_bytes(minutes):
        tracemalloc.start()
        spans = detect_pauses(read_samples, 60 * minutes * SAMPLE_RATE_HZ, 0.6, 0.25)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(spans) == 12 * minutes
        return peak_bytes

    audio_bytes = 6 * 60 * SAMPLE_RATE_HZ * 4
    assert measure_peak_bytes(17) - measure_peak_bytes(11) < audio_bytes / 10
