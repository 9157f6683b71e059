"""Cut placement: `--slack` and `--overlap`."""

import numpy as np
import pytest

import segue
from segue.media.audio import AudioFormat, read_mono
from segue.media.writer import RawAudio
from segue.synthetic import MarimbaTake
from tests.imaging.scenes import draw_card, write_lossless_video

SAMPLE_RATE_HZ = 48_000


def create_audio_streams(samples):
    return [RawAudio(AudioFormat(SAMPLE_RATE_HZ, "mono"), [samples[None].astype(np.float32)])]


def create_images_matching_at(frame_index):
    """Yield images of which only `frame_index` matches the image 60 frames after it."""
    return (
        draw_card(100 + (i - frame_index if i < 90 else frame_index + 60 - i)) for i in range(180)
    )


def test_slack_moves_cut_to_best_match_within_silence(tmp_path):
    time_s = np.arange(6 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    is_spoken = (np.abs(time_s - 2) > 0.7) & (np.abs(time_s - 4) > 0.7)
    noise = np.random.default_rng(0).normal(size=len(time_s))
    voice = noise * (0.2 * is_spoken * np.abs(np.sin(12 * time_s)) + 1e-4)
    ends = []
    for best_index in (69, 88):
        source = write_lossless_video(
            tmp_path / f"{best_index}.mp4",
            create_images_matching_at(best_index),
            create_audio_streams(voice),
        )
        report = segue.cut(
            source,
            tmp_path / f"{best_index}.mov",
            remove="2-4",
            slack=1,
            frames=0,
            reuse_removed=True,
        )
        assert report.duration == pytest.approx(4)
        ends.append(report.pieces[0].end)
    assert ends[0] == pytest.approx(69 / 30, abs=0.04)
    assert 2.3 < ends[1] < 2.7


def test_slack_moves_cut_by_whole_beats_in_music(tmp_path):
    music = MarimbaTake(bpm=120, duration_s=6).sound(SAMPLE_RATE_HZ)
    source = write_lossless_video(
        tmp_path / "in.mp4", create_images_matching_at(72), create_audio_streams(music)
    )
    first, second = segue.cut(
        source, tmp_path / "out.mp4", remove="2-4", slack=0.6, frames=0, reuse_removed=True
    ).pieces
    assert (first.end, second.start) == pytest.approx((2.5, 4.5), abs=0.02)


def test_overlap_plays_shared_audio_once_and_matches_gain(tmp_path):
    music = MarimbaTake(seed=2, duration_s=12).sound(SAMPLE_RATE_HZ)
    # The retake starts between two frames, and is quieter.
    start = round(4.21 * SAMPLE_RATE_HZ)
    takes = [
        write_lossless_video(
            tmp_path / name, [draw_card(100)] * count, create_audio_streams(samples[: count * 1600])
        )
        for name, count, samples in (("a.mov", 240, music), ("b.mov", 232, 0.8 * music[start:]))
    ]
    report = segue.join(takes, output=tmp_path / "out.mov", overlap=True, frames=0)
    actual = read_mono(tmp_path / "out.mov", sample_rate=SAMPLE_RATE_HZ)
    cut_sample = round(report.bridges[0].start * SAMPLE_RATE_HZ)
    assert start < cut_sample < 8 * SAMPLE_RATE_HZ
    assert report.duration == pytest.approx(4.21 + 232 / 30, abs=1 / 30)
    near_cut, end = (
        np.s_[cut_sample - 4800 : cut_sample + 4800],
        np.s_[round(11.1 * SAMPLE_RATE_HZ) : round(11.8 * SAMPLE_RATE_HZ)],
    )
    assert np.std(actual[near_cut] - music[near_cut]) < 0.05 * np.std(music[near_cut])
    assert np.std(actual[end] - 0.8 * music[end]) < 0.05 * np.std(music[end])
