"""Common failures of video tools: A/V drift, color shifts, HDR, odd sizes and names, clicks."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest

import segue
from segue.media.video import open_video
from segue.rendering.frames import render_frames
from segue.timeline.plan import SourceSegment
from tests.media.fixtures import (
    NTSC_FILM_RATE,
    AudioFixture,
    create_numbered_images,
    create_solid_images,
    create_tone,
    create_yuv_frame,
    get_planes,
    read_audio,
    read_frame_indices,
    read_frame_times,
    read_frames,
    write_test_video,
)

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm"]
HLG = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}
HEVC_10_BIT = {"codec": "libx265", "pix_fmt": "yuv420p10le"}


def read_mean_yuv(path):
    return np.array([[plane.mean() for plane in get_planes(frame)] for frame in read_frames(path)])


@pytest.fixture(scope="module")
def flash_video(tmp_path_factory):
    """Return a 23.976 fps video with a white frame and a beep every 10 frames."""
    white, black = (create_solid_images(level, 1, (16, 16))[0] for level in (255, 0))
    beeps = np.zeros((510, 2002))
    beeps[::10, :960] = create_tone(0.02, 1000)
    images = [black if index % 10 else white for index in range(510)]
    audio_streams = [AudioFixture(beeps.reshape(1, -1), codec="aac")]
    path = tmp_path_factory.mktemp("ntsc") / "ntsc.mp4"
    return write_test_video(path, images, frame_rate=NTSC_FILM_RATE, audio_streams=audio_streams)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_keeps_audio_in_sync_after_fifty_cuts(flash_video, tmp_path, suffix):
    starts_s = (np.arange(50) * 10 + 3.3) / float(NTSC_FILM_RATE)
    spans = [(start, start + 0.1) for start in starts_s]
    report = segue.cut(flash_video, tmp_path / f"out{suffix}", remove=spans, frames=0)
    assert (len(report.bridges), report.frames) == (50, 410)
    flashes_s = read_frame_times(report.output)[read_mean_yuv(report.output)[:, 0] > 128]
    loud_indices = np.flatnonzero(np.abs(read_audio(report.output)[0][0]) > 0.25)
    beeps_s = loud_indices[np.diff(loud_indices, prepend=-9999) > 4800] / 48000
    assert beeps_s == pytest.approx(flashes_s, abs=0.0012)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_preserves_variable_frame_times_and_duration(tmp_path, suffix):
    grid_indices = [*range(30), *range(30, 90, 3), 100]
    times = [Fraction(index, 30) for index in grid_indices]
    source = write_test_video(
        tmp_path / "a.mkv", create_numbered_images(50), times=times, options={"bf": "0"}
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0.1-0.2", frames=0).output
    expected_s = np.array([0, 1, 2, *(index - 3 for index in grid_indices[6:])]) / 30
    assert read_frame_times(output) == pytest.approx(expected_s[:-1], abs=0.001)
    with av.open(output) as container:
        assert container.duration / av.time_base == pytest.approx(expected_s[-1], abs=0.002)
    assert open_video(output).duration == pytest.approx(expected_s[-1], abs=0.002)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_preserves_offset_and_duration_of_delayed_audio(tmp_path, suffix):
    source = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        audio_streams=[AudioFixture(create_tone(1), start_s=0.5)],
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0.1-0.2", frames=0).output
    loud_s = np.flatnonzero(np.abs(read_audio(output)[0][0]) > 0.2) / 48000
    assert loud_s[[0, -1]] == pytest.approx([0.4, 1.4], abs=0.002)


@pytest.mark.parametrize(
    ("yuv", "settings"),
    [
        ((86, 113, 194), {"colorspace": 1, "color_primaries": 1, "color_trc": 1}),
        ((66, 128, 128), {}),
        ((250, 126, 131), {"color_range": 2}),
        ((500, 451, 701), HEVC_10_BIT | HLG),
    ],
    ids=["709", "untagged gray", "full range", "HLG"],
)
def test_join_preserves_color_and_tags_in_source_and_synthesized_frames(tmp_path, yuv, settings):
    images = [create_yuv_frame(yuv, settings.get("pix_fmt", "yuv420p")) for _ in range(12)]
    for frame in images:
        frame.color_range = settings.get("color_range", 0)
    source = write_test_video(tmp_path / "a.mov", images, **settings)
    report = segue.join(source, source, output=tmp_path / "out.mp4", frames=5)
    assert len(report.bridges[0].made_frames) == 5
    assert np.abs(read_mean_yuv(report.output) - read_mean_yuv(source)[0]).max() <= 1
    source_frame, output_frame = (read_frames(path)[-1] for path in (source, report.output))
    for tag in ("colorspace", "color_primaries", "color_trc"):
        assert getattr(output_frame, tag) == getattr(source_frame, tag)
    assert output_frame.format.name == source_frame.format.name


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_join_converts_to_dynamic_range_of_first_take(tmp_path, suffix):
    # Mid-gray: 32 cd/m2, where diffuse white is 203.
    hdr_gray = [create_yuv_frame((424, 512, 512), "yuv420p10le") for _ in range(3)]
    hdr = write_test_video(tmp_path / "hdr.mov", hdr_gray, **HEVC_10_BIT, **HLG)
    sdr = write_test_video(tmp_path / "sdr.mov", create_solid_images(118))
    hdr_report = segue.join(hdr, sdr, output=tmp_path / f"as-hdr{suffix}", frames=0)
    assert read_mean_yuv(hdr_report.output)[:, 0] == pytest.approx(424, abs=4)
    assert (read_frames(hdr_report.output)[-1].color_trc, hdr_report.warnings) == (18, [])
    sdr_report = segue.join(sdr, hdr, output=tmp_path / f"as-sdr{suffix}", frames=0)
    assert read_mean_yuv(sdr_report.output)[:, 0] == pytest.approx(117.3, abs=1)
    assert "converted to the SDR" in sdr_report.warnings[0]


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
@pytest.mark.parametrize(
    ("size", "pix_fmt"),
    [
        ((97, 65), "yuv444p"),
        ((97, 65), "yuv420p"),
        ((97, 65), "yuv420p10le"),
        ((2, 2), "yuv420p"),
        ((7, 1), "yuv444p"),
    ],
)
def test_join_supports_odd_and_tiny_sizes(tmp_path, size, pix_fmt, suffix):
    source = write_test_video(
        tmp_path / "a.mkv", create_solid_images(128, 8, size), codec="ffv1", pix_fmt=pix_fmt
    )
    frames = read_frames(segue.join(source, source, output=tmp_path / f"out{suffix}").output)
    assert len(frames) == 16
    assert (frames[8].width, frames[8].height) == pytest.approx(size, abs=1)
    assert np.abs(frames[8].to_ndarray(format="gray").astype(int) - 128).max() <= 2


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("rotation", "aspect_ratio"), [(0, 2), (90, 0.5)])
def test_join_preserves_anamorphic_aspect_ratio(tmp_path, suffix, rotation, aspect_ratio):
    source = write_test_video(
        tmp_path / "a.mp4",
        create_solid_images(128),
        sample_aspect_ratio=Fraction(4, 3),
        prepare=lambda _, stream: stream.set_display_rotation(rotation),
    )
    output = segue.join(source, source, output=tmp_path / f"out{suffix}", frames=0).output
    with av.open(output) as container:
        stream = container.streams.video[0]
        frame = next(container.decode(stream))
        assert frame.width * float(stream.sample_aspect_ratio or 1) / frame.height == aspect_ratio
        assert frame.rotation == 0


@pytest.mark.parametrize("name", ["take:1", "take 1 (舞) it's 100%d", "-take", "caf\udce9"])
def test_cut_supports_special_characters_in_file_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    try:
        write_test_video(tmp_path / "a.mp4", create_numbered_images(6)).rename(f"{name}.mp4")
    except OSError:
        pytest.skip("This file system accepts only UTF-8 names.")
    segue.cut(f"{name}.mp4", f"{name}.mov", remove="0.1-0.2", report=f"{name}.json")
    assert read_frame_indices(tmp_path / f"{name}.mov") == [0, 1, 2]
    assert json.loads((tmp_path / f"{name}.json").read_bytes())["frames"] == 3


@pytest.mark.parametrize("pitch_hz", [55, 440, 443])
@pytest.mark.parametrize("codec", ["pcm_s16le", "aac"])
def test_join_adds_no_click_to_sustained_tone(tmp_path, pitch_hz, codec):
    source = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        audio_streams=[AudioFixture(create_tone(1, pitch_hz), codec=codec)],
    )
    takes = source, f"{source}@0-0.5", f"{source}@0.63-1"
    samples = read_audio(segue.join(takes, output=tmp_path / "out.mov", frames=0).output)[0][0]
    assert np.abs(np.diff(samples[2000:-2000], 2)).max() < 0.02


@pytest.mark.parametrize(
    ("audio_duration_s", "codec"), [(1, "pcm_s16le"), (0.98, "pcm_s16le"), (1, "aac")]
)
def test_join_adds_no_level_dip_to_continuous_tone(tmp_path, audio_duration_s, codec):
    source = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        audio_streams=[AudioFixture(create_tone(audio_duration_s, 400), codec=codec)],
    )
    takes = source, f"{source}@0-0.3", f"{source}@0.3-0.5", f"{source}@0.6-0.9"
    samples = read_audio(segue.join(takes, output=tmp_path / "out.mov", frames=0).output)[0][0]
    assert samples.reshape(-1, 120)[20:].std(axis=1) == pytest.approx(0.354, abs=0.05)


def test_cut_tolerates_non_utf8_tags(tmp_path):
    source = write_test_video(
        tmp_path / "a.mkv",
        create_numbered_images(6),
        prepare=lambda container, _: container.metadata.update(title="Cafe au lait"),
    )
    source.write_bytes(source.read_bytes().replace(b"Cafe", b"Caf\xe9"))
    output = segue.cut(source, tmp_path / "out.mp4", remove="0-0.1").output
    assert read_frame_indices(output) == [3, 4, 5]


def test_render_frames_accepts_numpy_subframe_positions(tmp_path):
    images = [create_solid_images(level)[0] for level in (100, 110)]
    video = open_video(write_test_video(tmp_path / "a.mp4", images))
    segment = SourceSegment(0, np.array([0, 0.5, 1]), [Fraction(index, 30) for index in range(3)])
    levels = [frame.to_rgb().mean() for frame in render_frames([video], [segment])]
    assert levels == pytest.approx([100, 105, 110], abs=1.5)
