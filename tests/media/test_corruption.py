"""Truncated and corrupt files: no frame is dropped without an error or a warning."""

import re

import numpy as np
import pytest

import segue
from segue.core.progress import listening
from segue.media.video import open_video
from tests.media.fixtures import (
    AudioFixture,
    create_numbered_images,
    create_tone,
    read_frame_indices,
    read_packets,
    write_test_video,
)

HEVC_OPTIONS = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=12"}
SETTINGS_BY_NAME = {
    "h264.mp4": {"muxer_options": {"movflags": "faststart"}},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.flv": {},
    "hevc.mp4": {
        "codec": "libx265",
        "options": HEVC_OPTIONS,
        "muxer_options": {"movflags": "faststart"},
    },
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8"}},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "h264.avi": {},
}


def write_noisy_video(path):
    noise = np.random.default_rng(0).integers(0, 40, (72, 64, 96, 3), np.uint8)
    images = np.array(create_numbered_images(72)) // 255 * 215 + noise
    codec = {".webm": "libopus", ".avi": "pcm_s16le"}.get(path.suffix, "aac")
    return write_test_video(
        path,
        images,
        audio_streams=[AudioFixture(create_tone(2.4), codec=codec)],
        **SETTINGS_BY_NAME[path.name],
    )


def overwrite_packets(path, frames, fill):
    """Replace the stored `frames` and the audio between them with `fill(byte_count)`."""
    content, packets = bytearray(path.read_bytes()), read_packets(path, video=0)
    start, stop = packets[frames.start].pos - 8, packets[frames.stop].pos - 8
    content[start:stop] = fill(stop - start)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("fill", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("name", [name for name in SETTINGS_BY_NAME if not name.endswith(".avi")])
def test_cut_reports_corrupt_spans_before_rendering_and_can_remove_them(tmp_path, name, fill):
    source, stages = overwrite_packets(write_noisy_video(tmp_path / name), range(26, 32), fill), []
    with (
        listening(lambda stage, *_: stages.append(stage)),
        pytest.raises(segue.SegueError, match="damaged at") as error,
    ):
        segue.cut(source, tmp_path / "out.mp4", remove="2-2.1")
    assert (stages, len(open_video(source))) == ([], 72)
    spans = re.findall(r"[\d.]+-[\d.]+", str(error.value).partition("damaged at")[2])
    frame_indices = read_frame_indices(
        segue.cut(source, tmp_path / "out.mp4", remove=spans, frames=0).output
    )
    assert (frame_indices[:23], frame_indices[-24:]) == ([*range(23)], [*range(48, 72)])
    assert len(frame_indices) < 72 - 3


def test_fill_replaces_frames_missing_from_matroska(tmp_path):
    source = overwrite_packets(write_noisy_video(tmp_path / "vp9.webm"), range(31, 35), bytes)
    assert open_video(source).corrupt_ranges == [range(31, 36)]
    assert segue.fill(source, tmp_path / "out.mp4", span="1.03-1.2").frames == 72


def test_corruption_fails_sync_and_warns_in_track(tmp_path):
    source = overwrite_packets(write_noisy_video(tmp_path / "prores.mov"), range(30, 33), bytes)
    with pytest.raises(segue.SegueError, match=r"damaged at (1|0\.966)-1\.1 s"):
        segue.sync(source, tmp_path / "out.mp4", bpm=100)
    assert "-1.1 s, where an intact frame" in segue.track(source, tmp_path / "out.npz").warnings[0]


def test_open_video_rejects_missing_frames_without_timestamps(tmp_path):
    with pytest.raises(segue.SegueError, match="damaged"):
        open_video(
            overwrite_packets(write_noisy_video(tmp_path / "h264.avi"), range(26, 32), bytes)
        )


@pytest.mark.parametrize("is_zero_filled", [False, True], ids=["truncated", "zeros"])
@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "vp9.webm", "h264.avi"])
def test_open_video_rejects_file_missing_last_three_frames(tmp_path, name, is_zero_filled):
    source = write_noisy_video(tmp_path / name)
    content, end = source.read_bytes(), read_packets(source, video=0)[-3].pos - 8
    source.write_bytes(content[:end] + bytes((len(content) - end) * is_zero_filled))
    with pytest.raises(segue.SegueError, match="truncated"):
        open_video(source)


def test_open_video_reads_live_recording_without_declared_size(tmp_path):
    source = write_test_video(
        tmp_path / "a.mkv", create_numbered_images(30), muxer_options={"live": "1"}
    )
    assert (len(open_video(source)), open_video(source).corrupt_ranges) == (30, [])


def test_open_video_rejects_concatenated_recordings(tmp_path):
    source = write_noisy_video(tmp_path / "h264.ts")
    source.write_bytes(2 * source.read_bytes())
    with pytest.raises(segue.SegueError, match="timestamps restart after frame 72"):
        open_video(source)
