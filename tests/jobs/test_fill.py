"""`segue fill`: only the span's frames change, and the audio does not."""

import numpy as np
import pytest

import segue
from tests.media.fixtures import (
    LOSSLESS,
    AudioFixture,
    corrupt_frames,
    create_moving_spot_images,
    create_noise,
    read_audio,
    read_frame_times,
    read_luma_planes,
    read_packets,
    write_test_video,
)


@pytest.mark.parametrize(
    ("span", "gap_indices"),
    [
        ("0.4-0.6", [*range(12, 18)]),
        ("0-0.03", [0]),
        ("0.9-1", [27, 28, 29]),
        (["0.52-0.6", "0.4-0.5"], [12, 13, 14, 16, 17]),
        (["0.4-0.5", "0.45-0.6"], [*range(12, 18)]),
    ],
    ids=["middle", "first frame", "last frames", "a frame apart", "overlapping"],
)
def test_fill_replaces_only_the_span_and_ignores_its_pixels(tmp_path, span, gap_indices):
    results = []
    for level in (0, 255):
        images = create_moving_spot_images()
        for index in gap_indices:
            images[index][:] = level
        source = write_test_video(tmp_path / f"{level}.mp4", images, options=LOSSLESS)
        report = segue.fill(source, tmp_path / f"out{level}.mp4", span=span, crf=0)
        assert [index for bridge in report.bridges for index in bridge.made_frames] == gap_indices
        results.append(read_luma_planes(report.output))
    assert np.array_equal(*results)
    assert read_frame_times(report.output) == pytest.approx(np.arange(30) / 30)
    expected = read_luma_planes(
        write_test_video(tmp_path / "expected.mp4", create_moving_spot_images(), options=LOSSLESS)
    )
    errors = np.abs(results[0] - expected).max(axis=(1, 2))
    assert not np.delete(errors, gap_indices).any()
    assert errors.max() < 40


def test_fill_replaces_undecodable_frames(tmp_path):
    source = corrupt_frames(
        write_test_video(tmp_path / "source.mp4", create_moving_spot_images(), options=LOSSLESS),
        range(12, 15),
    )
    segue.fill(source, tmp_path / "out.mp4", span="0.4-0.5")
    assert read_luma_planes(tmp_path / "out.mp4")[13, 32].argmax() == pytest.approx(43, abs=1)


@pytest.mark.parametrize(
    ("name", "codec", "suffix"),
    [
        ("a.mp4", "aac", ".mp4"),
        ("a.mp4", "aac", ".mkv"),
        ("a.mkv", "aac", ".mp4"),
        ("a.ts", "aac", ".mp4"),
        ("a.ts", "aac", ".mkv"),
        ("a.mp4", "ac3", ".mp4"),
        ("a.mkv", "libopus", ".webm"),
        ("a.mkv", "flac", ".mkv"),
        ("a.mp4", "aac", ".mov"),
        ("a.mov", "pcm_s16le", ".mov"),
        ("a.mov", "pcm_s16le", ".mkv"),
    ],
)
def test_fill_preserves_audio_samples(tmp_path, name, codec, suffix):
    source = write_test_video(
        tmp_path / name,
        create_moving_spot_images(12),
        audio_streams=[AudioFixture(create_noise(0.6), codec=codec)],
    )
    output = segue.fill(source, tmp_path / f"out{suffix}", span="0.1-0.13").output
    before, after = (read_audio(path)[0][0] for path in (source, output))
    # Matroska's time base is one millisecond.
    max_lag = 48 if {name[1:], suffix} & {".mkv", ".webm"} else 0
    excerpt = before[2000:28000]
    errors = [
        np.abs(after[2000 + lag : 28000 + lag] - excerpt).max()
        for lag in range(-max_lag, max_lag + 1)
    ]
    assert min(errors) < 1e-6


def test_fill_omits_audio_hidden_by_container_edit_list(tmp_path):
    streams = [AudioFixture(create_noise(1.4), codec="aac", start_s=-1)]
    source = write_test_video(
        tmp_path / "a.mp4", create_moving_spot_images(12), audio_streams=streams
    )
    segue.fill(source, tmp_path / "out.mkv", span="0.1-0.13")
    assert len(read_packets(tmp_path / "out.mkv", audio=0)) * 1024 / 48000 < 0.55
