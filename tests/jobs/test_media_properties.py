"""Preservation of side data, frame rates and timecodes in outputs."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segue
from segue.media.timestamps import snap_to_frame_grid
from segue.media.video import open_video
from tests.media.fixtures import (
    create_numbered_images,
    read_frame_indices,
    read_frames,
    read_packets,
    write_test_video,
)

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm"]
FRAME_RATES = [Fraction(rate) for rate in (15, 24, 30, 60, 90, 120)] + [
    Fraction(rate * 1000, 1001) for rate in (24, 30, 60)
]
MASTERING_DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"


def write_hdr10(path, max_cll):
    params = f"log-level=none:master-display={MASTERING_DISPLAY}:max-cll={max_cll},400"
    tags = {"color_primaries": 9, "color_trc": 16, "colorspace": 9}
    options = {"preset": "ultrafast", "x265-params": params}
    return write_test_video(
        path,
        create_numbered_images(6, (96, 64)),
        codec="libx265",
        pix_fmt="yuv420p10le",
        options=options,
        **tags,
    )


def read_stream_side_data(path, name):
    with av.open(str(path)) as container:
        content = container.streams.video[0].codec_context.coded_side_data[name]
    return struct.unpack(f"{len(content) // 4}i", content)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_join_preserves_hdr10_levels(tmp_path, suffix):
    takes = [write_hdr10(tmp_path / f"{level}.mp4", level) for level in (800, 1000)]
    output = segue.join(takes, output=tmp_path / f"out{suffix}", frames=0).output
    assert read_stream_side_data(output, "content_light_level") == (1000, 400)
    values = np.array(read_stream_side_data(output, "mastering_display_metadata")[:20])
    assert values[::2] / values[1::2] == pytest.approx(
        [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.005, 1000], rel=1e-3
    )
    assert "MASTERING_DISPLAY_METADATA" in [key.name for key in read_frames(output)[0].side_data]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("mode", "expected"), [("left_right", (1, 0)), ("top_bottom", (2, 0)), ("right_left", (1, 1))]
)
def test_cut_preserves_stereo_3d_layout(tmp_path, suffix, mode, expected):
    source = write_test_video(
        tmp_path / "a.mkv",
        create_numbered_images(6),
        prepare=lambda _, stream: stream.metadata.update(stereo_mode=mode),
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0-0.1").output
    assert read_stream_side_data(output, "stereo_3d")[:2] == expected
    assert open_video(output).format.pixel_aspect == open_video(source).format.pixel_aspect


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_preserves_360_projection(tmp_path, suffix):
    source = write_test_video(tmp_path / "a.mp4", create_numbered_images(6))
    # Google's first format: XML in a `uuid` box at the end of the track.
    xml = (
        b"<rdf:SphericalVideo><GSpherical:Spherical>true</GSpherical:Spherical>"
        b"<GSpherical:Stitched>true</GSpherical:Stitched><GSpherical:StitchingSoftware>x"
        b"</GSpherical:StitchingSoftware><GSpherical:ProjectionType>equirectangular"
        b"</GSpherical:ProjectionType></rdf:SphericalVideo>"
    )
    box = (
        (24 + len(xml)).to_bytes(4)
        + b"uuid"
        + bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
        + xml
    )
    content = bytearray(source.read_bytes())
    for name in (b"moov", b"trak"):
        start = content.rindex(name) - 4
        size = int.from_bytes(content[start : start + 4])
        content[start : start + 4] = (size + len(box)).to_bytes(4)
    content[start + size : start + size] = box
    source.write_bytes(content)
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0-0.1").output
    assert read_stream_side_data(output, "spherical")[0] == 0  # AV_SPHERICAL_EQUIRECTANGULAR


def test_cut_preserves_iphone_ambient_light(data, tmp_path):
    source = data / "formats" / "iphone14pro_hdr_rot90.mov"
    duration = float(open_video(source).duration)
    output = segue.cut(source, tmp_path / "out.mp4", remove=(0.05, duration)).output
    name = "ambient_viewing_environment"
    assert read_stream_side_data(output, name) == read_stream_side_data(source, name)


@pytest.mark.parametrize("name", ["a.mkv", "a.flv"])
@pytest.mark.parametrize("rate", [Fraction(30), Fraction(24000, 1001), Fraction(60000, 1001)])
def test_cut_restores_constant_frame_rate_from_millisecond_timestamps(tmp_path, name, rate):
    source = write_test_video(tmp_path / name, create_numbered_images(120), frame_rate=rate)
    output = segue.cut(source, tmp_path / "out.mp4", remove=(30 / rate, 50 / rate), frames=0).output
    packets = read_packets(output, video=0)
    deltas = np.diff(sorted(packet.pts for packet in packets))
    assert set(deltas * Fraction(str(packets[0].time_base))) == {1 / rate}
    assert read_frame_indices(output) == [*range(30), *range(50, 120)]


@given(
    rate=st.sampled_from(FRAME_RATES),
    dropped=st.sets(st.integers(1, 290), max_size=20),
    offset_ms=st.floats(0, 5000),
    ticks_per_ms=st.sampled_from([1, 16, 90]),
)
def test_snap_to_frame_grid_recovers_rounded_timestamps(rate, dropped, offset_ms, ticks_per_ms):
    grid_indices = np.array(sorted(set(range(301)) - dropped))
    pts = ticks_per_ms * np.rint(offset_ms + 1000 * grid_indices / float(rate)).astype(int)
    timestamps, time_base = snap_to_frame_grid(pts, Fraction(1, 1000 * ticks_per_ms), rate)
    assert [
        timestamp * time_base * rate for timestamp in timestamps.tolist()
    ] == grid_indices.tolist()


def test_snap_to_frame_grid_preserves_variable_frame_rate():
    pts = np.cumsum(np.random.default_rng(0).integers(30, 37, 100))
    timestamps, time_base = snap_to_frame_grid(pts, Fraction(1, 1000), Fraction(30))
    assert (timestamps.tolist(), time_base) == ((pts - pts[0]).tolist(), Fraction(1, 1000))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_preserves_start_timecode(tmp_path, suffix):
    source = write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(30),
        prepare=lambda container, _: container.metadata.update(timecode="10:20:30:04"),
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0.3-0.5", frames=0).output
    assert open_video(output).metadata["timecode"] == "10:20:30:04"


def test_edit_list_uses_timecode_of_another_stream(tmp_path):
    def tag_another_stream(container, _):
        container.add_mux_stream("subrip").metadata["timecode"] = "01:00:02:00"

    source = write_test_video(
        tmp_path / "a.mkv", create_numbered_images(150), prepare=tag_another_stream
    )
    (tmp_path / "a.edl").write_text("001 AX V C 01:00:03:00 01:00:04:00 00:00:00:00 00:00:01:00")
    report = segue.cut(source, tmp_path / "spans.csv", edits=tmp_path / "a.edl", dry_run=True)
    assert report.removed == [(0, 1), (2, 5)]
