"""Two inputs that differ only in what the user removed give identical outputs."""

import re
import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest

import segue
from segue.jobs.bridge_preview import build_excerpts, preview_bridge
from segue.jobs.call import JobCall
from segue.media.video import open_video
from segue.synthetic import MarimbaTake
from tests.jobs.test_stream_preservation import read_subtitle_cues, write_subtitled_video
from tests.media.fixtures import (
    LOSSLESS,
    AudioFixture,
    create_noise,
    create_tone,
    get_planes,
    read_luma_planes,
    write_test_video,
)

FRAME_COUNT, FRAME_SAMPLES = 150, 1600
INTERLACED = {"options": {"g": "1", "qp": "2", "flags": "+ildct+ilme", "x264-params": "tff=1:qp=2"}}


@cache
def render_frames():
    y, x = np.mgrid[:64, :96]
    centers = 48 + 14 * np.sin(np.arange(FRAME_COUNT) / 7)
    background = 40 + 12 * np.sin(x / 3) * np.cos(y / 4)
    spots = (
        background + 160 * np.exp(-((x - center) ** 2 + (y - 32) ** 2) / 120) for center in centers
    )
    return np.array([np.dstack([spot.astype(np.uint8)] * 3) for spot in spots])


def create_speech(spans_s):
    time_s = np.arange(FRAME_COUNT * FRAME_SAMPLES) / 48_000
    is_spoken = sum((time_s >= start) & (time_s < end) for start, end in spans_s)
    return create_noise(5) * (is_spoken * np.abs(np.sin(12 * time_s)) + 1e-3)


def write_input(path, secret_frames, *, audio=None, **options):
    """Write a moving spot, with a mark on it and a tone in `secret_frames`."""
    frames = render_frames().copy()
    samples = np.zeros((1, FRAME_COUNT * FRAME_SAMPLES)) if audio is None else audio.copy()
    for index in secret_frames:
        frames[index, 30:34, 30:66] += 20
        samples.reshape(FRAME_COUNT, -1)[index] = create_tone(1 / 30, 900)
    return write_test_video(
        path, frames, audio_streams=[AudioFixture(samples)], **({"options": LOSSLESS} | options)
    )


def run_on_both_inputs(tmp_path, secret_frames, job, **options):
    """Return the pixels that `job` writes for the original input, and for one with a secret."""
    results = []
    for name, frames in (("original", ()), ("secret", secret_frames)):
        (tmp_path / name).mkdir()
        with chdir(tmp_path / name):
            write_input("in.mov", frames, **options)
            job()
            videos = sorted(set(Path().rglob("*.m[op][v4]")) - {Path("in.mov")})
            pages = "".join(path.read_text() for path in Path().glob("*.html"))
            embedded = re.findall(r"base64,[\w+/=]+", pages)
            assert not pages or list(Path().glob("out-bridges/bridge-*.mov"))
            results.append(([read_luma_planes(path).tobytes() for path in videos], embedded))
    assert results[0][0]
    return results


ALL_OUTPUTS = {"output": "out.mp4", "report": "out.html", "otio": "out.otio", "crf": 0}


@pytest.mark.parametrize(
    "options",
    [
        {"remove": "2-2.4"},
        {"remove": ["2-2.4"], "slack": 0.5},
        {"remove": "2-2.4", "silences": True},
        {"edits": "../spans.csv"},
    ],
    ids=["remove", "slack", "silences", "edits"],
)
def test_cut_is_independent_of_removed_spans(tmp_path, options):
    (tmp_path / "spans.csv").write_text("2,2.4\n")
    original, secret = run_on_both_inputs(
        tmp_path,
        range(60, 72),
        lambda: segue.cut("in.mov", **options, **ALL_OUTPUTS),
        audio=create_speech([(0, 1.2), (3.6, 5)]),
    )
    assert original[1]
    assert original == secret


def test_bridge_is_independent_of_other_removed_spans(tmp_path):
    original, secret = run_on_both_inputs(
        tmp_path,
        [*range(12), *range(45, 51), *range(66, 72), *range(135, 150)],
        lambda: segue.cut("in.mov", remove=["0-0.4", "1.5-1.7", "2.2-2.4", "4.5-5"], **ALL_OUTPUTS),
    )
    assert original == secret


@pytest.mark.parametrize("slack", [0, 0.5])
def test_join_is_independent_of_trimmed_parts(tmp_path, slack):
    original, secret = run_on_both_inputs(
        tmp_path,
        [*range(15), *range(60, 78), *range(120, 150)],
        lambda: segue.join("in.mov@2.6-4", "in.mov@0.5-2", slack=slack, **ALL_OUTPUTS),
    )
    assert original == secret


def test_overlap_is_independent_of_trimmed_parts(tmp_path):
    def join_retake():
        shutil.copy("in.mov", "retake.qt")
        segue.join("in.mov@0.5-3.5", "retake.qt@1-4.5", overlap=True, **ALL_OUTPUTS)

    original, secret = run_on_both_inputs(
        tmp_path,
        [*range(15), *range(135, 150)],
        join_retake,
        audio=MarimbaTake(duration_s=5).sound(48_000)[None],
    )
    assert original == secret


def test_slots_is_independent_of_sections_that_are_not_chosen(tmp_path):
    second_take = write_test_video(
        tmp_path / "other.mov", np.roll(render_frames(), 9, 0), options=LOSSLESS
    )
    options = {"at": "2", "choose": "1,2", "in_step": True}
    original, secret = run_on_both_inputs(
        tmp_path,
        range(60, 150),
        lambda: segue.slots("in.mov", second_take, **options, **ALL_OUTPUTS),
    )
    assert original == secret


@pytest.mark.parametrize("job", ["cut", "fill"])
def test_deinterlacing_does_not_mix_in_removed_frames(tmp_path, job):
    def run_job():
        assert open_video("in.mov").is_interlaced
        if job == "cut":
            segue.cut("in.mov", "out.mp4", remove="2-2.4", frames=0, crf=0)
        else:
            segue.fill("in.mov", "out.mp4", span="2-2.4", crf=0)

    original, secret = run_on_both_inputs(tmp_path, range(60, 72), run_job, **INTERLACED)
    assert original == secret


def test_bridge_preview_is_independent_of_removed_spans(tmp_path):
    def write_preview():
        video = open_video("in.mov")
        call = JobCall(segue.cut, {"video": "in.mov", "remove": "2-2.4"})
        (excerpt,) = build_excerpts(call, {Path("in.mov"): video}).values()
        preview_bridge(excerpt, Path("preview.mp4"), proxies=[video])

    original, secret = run_on_both_inputs(tmp_path, range(60, 72), write_preview)
    assert original == secret


def test_reuse_removed_lets_bridge_show_removed_frames(tmp_path):
    original, secret = run_on_both_inputs(
        tmp_path,
        range(60, 72),
        lambda: segue.cut("in.mov", "out.mp4", remove="2-2.4", reuse_removed=True, crf=0),
    )
    assert original != secret


def test_slack_stays_out_of_removed_span_and_suggests_reuse_removed(tmp_path):
    music = MarimbaTake(bpm=120, duration_s=5).sound(48_000)[None]
    source = write_input(tmp_path / "in.mov", (), audio=music)
    report = segue.cut(source, tmp_path / "out.mp4", remove="2-3", slack=0.6, frames=0)
    assert [(piece.start, piece.end) for piece in report.pieces] == [(0, 2), (3, 5)]
    assert "--reuse-removed" in report.warnings[0]


def test_iter_frames_rejects_excluded_frame(tmp_path):
    video = open_video(write_input(tmp_path / "in.mov", ())).exclude_frames([range(5, 8)])
    assert len(list(video.iter_frames([4, 8]))) == 2
    assert video.get_readable_range(20) == range(8, FRAME_COUNT)
    with pytest.raises(IndexError, match="excluded"):
        list(video.iter_frames([7]))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"remove": "0.5-1"}, ["Second"]),
        ({"remove": "1.8-3"}, ["First, and more", "Second"]),
        ({"silences": True}, ["First, and more", "Second"]),
    ],
    ids=["words", "a marked pause", "a detected pause"],
)
def test_cut_drops_subtitle_only_if_words_may_be_removed(tmp_path, options, expected):
    cues = [(0, 4.2, "First, and more"), (4.2, 5, "Second")]
    audio_streams = [AudioFixture(create_speech([(0, 1.2), (3.6, 5)]))]
    source = write_subtitled_video(
        tmp_path / "a.mkv", subtitles={"eng": cues}, duration_s=5, audio_streams=audio_streams
    )
    report = segue.cut(source, tmp_path / "out.mkv", frames=0, **options)
    assert [text for *_, text in read_subtitle_cues(report.output)["eng"]] == expected
    assert len(report.warnings) == 2 - len(expected)


@pytest.mark.parametrize(
    "audio_streams", [[], [AudioFixture(0 * create_tone(4))]], ids=["no audio", "silence"]
)
def test_cut_drops_partly_removed_subtitle_of_silent_video(tmp_path, audio_streams):
    cues = [(0, 3, "My PIN is 4821"), (3, 4, "Goodbye")]
    source = write_subtitled_video(
        tmp_path / "a.mkv", subtitles={"eng": cues}, audio_streams=audio_streams
    )
    report = segue.cut(source, tmp_path / "out.mkv", remove="1-2", frames=0)
    assert read_subtitle_cues(report.output)["eng"] == [(2, 3, "Goodbye")]


def test_fill_keeps_subtitles_of_takes_under_mix(tmp_path):
    source = write_subtitled_video(tmp_path / "a.mkv", subtitles={"eng": [(1, 3, "Across a gap")]})
    mix = write_test_video(
        tmp_path / "mix.mov", render_frames()[:120], audio_streams=[AudioFixture(create_tone(4))]
    )
    report = segue.fill(source, tmp_path / "out.mkv", span="1.5-2.5", audio=mix)
    assert read_subtitle_cues(report.output)["eng"] == [(1, 3, "Across a gap")]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mov", "png", "rgba"),
        ("a.mov", "png", "ya8"),
        ("a.mov", "png", "rgba64be"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_cut_renders_transparent_pixels_black(tmp_path, name, codec, pix_fmt):
    rgba = np.full((64, 96, 4), 200, np.uint8)
    rgba[..., 3] = np.repeat([0, 128, 255], 32)
    frames = [av.VideoFrame.from_ndarray(rgba, "rgba") for _ in range(6)]
    source = write_test_video(tmp_path / name, frames, codec=codec, pix_fmt=pix_fmt)
    output = segue.cut(source, tmp_path / "out.mp4", remove="0-0.1", crf=0).output
    rgb = next(open_video(output).iter_frames()).to_rgb()
    assert rgb[32, 16::32] == pytest.approx(np.repeat([[0], [100], [200]], 3, axis=1), abs=3)


@pytest.mark.parametrize("rotation", [0, 90])
def test_cut_applies_container_crop(tmp_path, rotation):
    frame = av.VideoFrame(96, 64, "yuv420p")
    for plane in get_planes(frame):
        plane[:] = 128
    get_planes(frame)[0][:] = 235
    get_planes(frame)[0][10:42, 20:68] = 80
    source = write_test_video(
        tmp_path / "a.mov",
        [frame] * 6,
        options=LOSSLESS,
        prepare=lambda _, stream: stream.set_display_rotation(rotation),
    )
    # Width, height, and the offsets of the crop's center from the frame's, as rationals.
    clap = (40).to_bytes(4) + b"clap" + np.array([48, 1, 32, 1, -4, 1, -6, 1], ">i4").tobytes()
    content = bytearray(source.read_bytes())
    offset = content.rindex(b"avcC") - 4
    content[offset:offset] = clap
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        start = content.rindex(box) - 4
        content[start : start + 4] = (int.from_bytes(content[start : start + 4]) + 40).to_bytes(4)
    source.write_bytes(content)
    lumas = read_luma_planes(segue.cut(source, tmp_path / "out.mp4", remove="0-0.1", crf=0).output)
    assert lumas.shape == ((3, 48, 32) if rotation else (3, 32, 48))
    assert (lumas == 80).all()
