"""Color conversion, orientation, letterboxing and deinterlacing of decoded frames."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest

from segue.media.color import convert_color
from segue.media.frame import BT601, BT2020, HLG, PQ, Frame, VideoFormat
from segue.media.video import open_video
from tests.media.fixtures import SIZE, create_solid_images, create_yuv_frame, write_test_video

RED = (200, 50, 50)
SDR = VideoFormat(*SIZE)
HLG10 = VideoFormat(*SIZE, 10, matrix=BT2020, primaries=BT2020, transfer=HLG)
PQ10 = replace(HLG10, transfer=PQ)


def read_first_frame(path):
    return open_video(path).open_reader().read_frame(0)


def sample_yuv(frame):
    return [int(plane[2, 2]) for plane in frame.planes]


@pytest.mark.parametrize(
    ("yuv", "size", "tags"),
    [
        ((86, 113, 194), SIZE, {"colorspace": 1}),
        ((86, 113, 194), (1280, 720), {}),
        ((97, 106, 194), SIZE, {}),
        ((95, 103, 203), SIZE, {"color_range": 2}),
    ],
    ids=["tagged 709", "untagged HD", "untagged SD", "full range"],
)
def test_to_rgb_uses_tagged_or_default_matrix_and_range(tmp_path, yuv, size, tags):
    image = create_yuv_frame(yuv, size=size)
    image.color_range = tags.get("color_range", 0)
    path = write_test_video(tmp_path / "a.mp4", [image], options={"crf": "0"}, **tags)
    assert read_first_frame(path).to_rgb()[2, 2].tolist() == pytest.approx(RED, abs=1)


@pytest.mark.parametrize(
    ("pix_fmt", "color"), [("rgb24", RED), ("rgba", RED), ("gray", (58, 58, 58))]
)
def test_to_rgb_preserves_rgb_and_grayscale_sources(tmp_path, pix_fmt, color):
    path = write_test_video(
        tmp_path / "a.mov", create_solid_images(color), codec="png", pix_fmt=pix_fmt
    )
    assert read_first_frame(path).to_rgb()[2, 2].tolist() == pytest.approx(color, abs=1)


@pytest.mark.parametrize(
    ("overrides", "yuv"),
    [
        ({"matrix": BT601}, [97, 106, 194]),
        ({"matrix": BT601, "is_full_range": True}, [95, 103, 203]),
        ({"bit_depth": 10}, [344, 452, 776]),
    ],
)
def test_convert_color_preserves_color_across_matrix_range_and_depth(overrides, yuv):
    red = Frame.from_rgb(create_solid_images(RED)[0], SDR)
    assert sample_yuv(red) == [86, 113, 194]
    assert sample_yuv(convert_color(red, replace(SDR, **overrides))) == pytest.approx(yuv, abs=1)


@pytest.mark.parametrize(("hdr", "signal"), [(HLG10, 0.75), (PQ10, 0.58)])
def test_convert_color_maps_sdr_white_to_hdr_reference_white(hdr, signal):
    white = convert_color(Frame.from_rgb(create_solid_images(255)[0], SDR), hdr)
    assert sample_yuv(white) == pytest.approx([64 + 876 * signal, 512, 512], abs=2)


@pytest.mark.parametrize("hdr", [HLG10, PQ10])
@pytest.mark.parametrize("color", [RED, (20, 20, 20), (118, 118, 118), (60, 160, 90)])
def test_convert_color_round_trips_midtones_through_hdr(hdr, color):
    frame = Frame.from_rgb(create_solid_images(color)[0], SDR)
    assert sample_yuv(convert_color(convert_color(frame, hdr), SDR)) == pytest.approx(
        sample_yuv(frame), abs=1
    )


def test_convert_color_preserves_hdr_highlight_detail_in_sdr():
    gray_frames = [
        Frame.from_rgb(create_solid_images(level)[0], HLG10) for level in (170, 191, 210, 230, 255)
    ]
    lumas = [sample_yuv(convert_color(frame, SDR))[0] for frame in gray_frames]
    assert np.all(np.diff(lumas) > 1)
    assert 210 < lumas[1] < lumas[-1] <= 235


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_read_frame_applies_rotation_and_mirroring(tmp_path, quarter_turns, is_mirrored):
    stored = create_solid_images(0)[0].copy()
    stored[:16, :32] = 255
    path = write_test_video(
        tmp_path / "a.mp4",
        [stored],
        prepare=lambda _, stream: stream.set_display_rotation(
            90 * quarter_turns, hflip=is_mirrored
        ),
    )
    expected = np.rot90(stored, quarter_turns)[:, :: -1 if is_mirrored else 1]
    assert np.array_equal(read_first_frame(path).to_rgb() > 128, expected > 128)


def test_iter_frames_letterboxes_midstream_resolution_change(tmp_path):
    streams = [
        write_test_video(
            tmp_path / f"{index}.h264", create_solid_images(255, size=size)
        ).read_bytes()
        for index, size in enumerate([(96, 64), (64, 128)])
    ]
    (tmp_path / "both.h264").write_bytes(b"".join(streams))
    *_, last_frame = open_video(tmp_path / "both.h264").iter_frames()
    assert np.flatnonzero(last_frame.planes[0][32] > 128).tolist() == list(range(32, 64))


def test_read_frame_removes_interlace_combing(tmp_path):
    images = []
    for index in range(6):
        image = create_solid_images(0)[0].copy()
        image[0::2, : 10 + 12 * index] = image[1::2, : 16 + 12 * index] = 255
        images.append(av.VideoFrame.from_ndarray(image))
    path = write_test_video(tmp_path / "a.mp4", images, options={"x264-params": "tff=1"})
    frame = open_video(path).open_reader().read_frame(3)
    assert frame.time == Fraction(1, 10)
    assert np.abs(np.diff(frame.planes[0][8:-8].astype(int), axis=0)).max() < 60
