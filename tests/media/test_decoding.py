"""Frame-accurate video decoding and sample-accurate audio decoding."""

from fractions import Fraction

import numpy as np
import pytest

from segue import SegueError
from segue.core.times import parse_span
from segue.media.audio import AudioFormat, AudioReader, read_mono, require_audio_stream
from segue.media.video import open_video
from tests.media.fixtures import (
    NTSC_FILM_RATE,
    AudioFixture,
    corrupt_frames,
    create_noise,
    create_numbered_images,
    create_tone,
    decode_frame_index,
    write_test_video,
)

OPEN_GOP = {"x265-params": "log-level=none:keyint=12:open-gop=1", "preset": "ultrafast"}
SETTINGS_BY_NAME = {
    "h264.mp4": {},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.avi": {},
    "h264.flv": {},
    "raw.h264": {},
    "fragments.mp4": {"muxer_options": {"movflags": "frag_keyframe+empty_moov"}},
    "interlaced.mp4": {"options": {"x264-params": "tff=1"}},
    "open-gop.mp4": {"codec": "libx265", "options": OPEN_GOP},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
}


@pytest.mark.parametrize("name", SETTINGS_BY_NAME)
def test_iter_frames_returns_exact_frames_in_any_order(tmp_path, name):
    images, settings = create_numbered_images(60), SETTINGS_BY_NAME[name]
    path = write_test_video(tmp_path / name, images, frame_rate=NTSC_FILM_RATE, **settings)
    video = open_video(path)
    assert len(video) == 60
    assert video.frame_rate == pytest.approx(NTSC_FILM_RATE, rel=1e-4)
    assert video.frame_times == pytest.approx(np.arange(60) / float(NTSC_FILM_RATE), abs=0.001)
    assert video.duration == pytest.approx(60 / NTSC_FILM_RATE, abs=0.0015)
    order = [*range(60), *np.random.default_rng(0).permutation(60).tolist()]
    assert [decode_frame_index(frame.planes[0]) for frame in video.iter_frames(order)] == order


def test_get_frame_range_includes_start_and_excludes_end(tmp_path):
    video = open_video(write_test_video(tmp_path / "a.mp4", create_numbered_images(30)))
    assert video.get_frame_range(parse_span("0.1-0.2")) == range(3, 6)
    assert video.get_frame_range(parse_span("0.101-0.201")) == range(4, 7)
    assert video.get_frame_range(parse_span("0.9-1.1")) == range(27, 30)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_open_video_preserves_variable_frame_times_and_last_duration(tmp_path, name):
    times = [Fraction(index, 30) for index in (*range(13), 18, 30, 45)]
    path = write_test_video(
        tmp_path / name, create_numbered_images(15), times=times, options={"bf": "0"}
    )
    video = open_video(path)
    assert [video.get_frame_time(index) for index in range(16)] == pytest.approx(times, abs=0.001)
    assert video.frame_rate == 30


@pytest.mark.parametrize(
    ("name", "muxer_options"),
    [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.webm", {})],
)
def test_open_video_rejects_truncated_file(tmp_path, name, muxer_options):
    images = np.random.default_rng(0).integers(0, 255, (120, 32, 32, 3), np.uint8)
    codec = "libvpx" if name == "a.webm" else "libx264"
    path = write_test_video(tmp_path / name, images, codec=codec, muxer_options=muxer_options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SegueError, match="truncated"):
        open_video(path)


def test_open_video_rejects_zero_filled_tail(tmp_path):
    path = write_test_video(
        tmp_path / "a.mp4", create_numbered_images(120), muxer_options={"movflags": "faststart"}
    )
    path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    with pytest.raises(SegueError, match="truncated"):
        open_video(path)


def test_corrupt_frame_fails_read_frame_and_is_substituted_by_iter_frames(tmp_path):
    path = write_test_video(tmp_path / "a.mp4", create_numbered_images(30), options={"g": "1"})
    video = open_video(corrupt_frames(path, range(10, 14)))
    with pytest.raises(SegueError, match=r"damaged at 0\.333-0\.466 s"):
        video.open_reader().read_frame(10)
    frame_indices = [
        decode_frame_index(frame.planes[0]) for frame in video.iter_frames(range(8, 16))
    ]
    assert frame_indices == [8, 9, 9, 9, 9, 9, 14, 15]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("notes.txt", "Take two was the good one.\n" * 200),
        ("notes.mp4", "Take two was the good one.\n" * 200),
        ("notes.png", "Take two was the good one.\n" * 200),
    ],
)
def test_open_video_rejects_playlists_and_text(tmp_path, name, text):
    write_test_video(tmp_path / "a.ts", create_numbered_images(30))
    (tmp_path / name).write_text(text)
    with pytest.raises(SegueError, match=r"not a video|no video frame"):
        open_video(tmp_path / name)


def test_audio_reader_is_sample_accurate_in_any_order(tmp_path):
    samples = create_noise(130, sample_rate=8000)
    path = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(130),
        frame_rate=1,
        audio_streams=[AudioFixture(samples, 8000)],
    )
    reader = AudioReader(require_audio_stream(path), AudioFormat(8000, "mono"))
    padded = np.pad(samples, [(0, 0), (100, 900)])
    for start in (-100, 5000, 1_000_001, 999_990, 17, 600_000, 130 * 8000 - 50):
        assert np.array_equal(reader.read_samples(start, 700), padded[:, start + 100 : start + 800])


@pytest.mark.parametrize(("video_start_s", "audio_start_s"), [(0, 0.5), (0.5, 0), (10, 10.25)])
def test_read_mono_starts_at_first_video_frame(tmp_path, video_start_s, audio_start_s):
    click = np.zeros((1, 48000))
    click[0, 36000] = 0.9
    times = [video_start_s + Fraction(index, 30) for index in range(61)]
    audio_streams = [AudioFixture(click, start_s=audio_start_s)]
    path = write_test_video(
        tmp_path / "a.mkv", create_numbered_images(60), times=times, audio_streams=audio_streams
    )
    assert (
        read_mono(path, sample_rate=48000).argmax()
        == 36000 + (audio_start_s - video_start_s) * 48000
    )


def test_read_mono_preserves_level_of_identical_channels(tmp_path):
    path = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        audio_streams=[AudioFixture(create_tone(1, channel_count=2))],
    )
    assert read_mono(path, sample_rate=16000)[100:-100].max() == pytest.approx(0.5, abs=0.005)
