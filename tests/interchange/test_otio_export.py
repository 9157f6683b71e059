from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlparse

import av
import cv2
import numpy as np
import opentimelineio as otio
import pytest
from scipy.io import wavfile

import segue
from segue.core.errors import SegueError
from segue.core.times import Span
from segue.interchange.edit_list import read_removals
from segue.interchange.otio_export import check_timeline_output, export_timeline
from segue.media.video import open_video
from segue.rendering.video import render_video
from segue.synthetic import MarimbaTake
from segue.timeline.edit import build_edit, build_plan, build_remaining_clips
from segue.timeline.plan import AudioSegment, Plan, SourceSegment

FPS = Fraction(24000, 1001)


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("take") / "take 1 (舞) 100%.mp4"
    return open_video(MarimbaTake(duration_s=5, size=(160, 90)).write(path, fps=FPS))


def write_timeline(plan, path, **options):
    """Export `plan`, and discard the video that is rendered with its clips."""
    with TemporaryDirectory() as directory, export_timeline(plan, path, **options) as clips:
        render_video(plan, Path(directory, "out.mp4"), clips=clips)


def get_media_path(clip):
    return Path(unquote(urlparse(clip.media_reference.target_url).path))


def get_source_range(clip):
    return clip.source_range.start_time.value, clip.source_range.duration.value


def build_slow_motion_plan(take):
    segment = SourceSegment(0, [i / 2 for i in range(24)], [i / FPS for i in range(24)])
    return Plan([take], [segment], [AudioSegment(take, Fraction(0), 24 / FPS)], FPS, 24 / FPS)


def test_timeline_plays_same_frames_as_output(take, tmp_path):
    output, path = tmp_path / "out.mp4", tmp_path / "edit.otio"
    segue.cut(take.path, output=output, remove=["1-1.7", "3-3.9"], frames=5, otio=path)
    video_track, audio_track = otio.adapters.read_from_file(str(path)).tracks
    assert [clip.name for clip in video_track[1::2]] == ["bridge-001.mov", "bridge-002.mov"]
    assert {get_media_path(clip) for clip in [*video_track[::2], *audio_track]} == {take.path}
    assert [get_source_range(clip) for clip in audio_track] == [(0, 24), (41, 31), (94, 26)]
    played = []
    for clip in video_track:
        start, duration = map(int, get_source_range(clip))
        played += open_video(get_media_path(clip)).iter_frames(range(start, start + duration))
    for actual, expected in zip(played, open_video(output).iter_frames(), strict=True):
        assert np.percentile(cv2.absdiff(actual.planes[0], expected.planes[0]), 99.5) < 20


def test_timeline_cuts_tile_exactly_and_round_trip_on_source_timecode(take, tmp_path):
    take = replace(take, metadata={"timecode": "01:00:00:00"})
    spans = [Span(i / FPS, (i + 1) / FPS) for i in range(2, 118, 3)]
    plan = build_plan(build_edit([take], build_remaining_clips(take, spans)), [])
    write_timeline(plan, tmp_path / "edit.otio")
    for track in otio.adapters.read_from_file(str(tmp_path / "edit.otio")).tracks:
        assert [get_source_range(clip) for clip in track][:-1] == [
            (86_400 + 3 * i, 2) for i in range(39)
        ]
        assert track.duration() == otio.opentime.RationalTime(plan.frame_count, float(FPS))
    assert read_removals(tmp_path / "edit.otio", take) == spans
    assert [file.name for file in tmp_path.iterdir()] == ["edit.otio"]


def test_timeline_has_retimed_clip_external_audio_and_beat_markers(take, tmp_path):
    wavfile.write(tmp_path / "song.wav", 8000, np.zeros(8100, np.int16))
    music = AudioSegment(str(tmp_path / "song.wav"), 12 / FPS, 24 / FPS)
    write_timeline(
        replace(build_slow_motion_plan(take), audio_segments=[music]),
        tmp_path / "edit.otio",
        beats_s=[0.25, 0.75],
    )
    timeline = otio.adapters.read_from_file(str(tmp_path / "edit.otio"))
    (retimed,), (song, silence) = timeline.tracks
    assert len(open_video(get_media_path(retimed))) == 24
    assert (song.name, get_source_range(song), get_source_range(silence)) == (
        "song.wav",
        (12, 12),
        (0, 12),
    )
    assert [marker.marked_range.start_time.value for marker in timeline.tracks.markers] == [6, 18]


def test_export_replaces_only_earlier_clips_and_requires_overwrite(take, tmp_path):
    path, directory = tmp_path / "edit.otio", tmp_path / "edit-bridges"
    directory.mkdir()
    for name in ("bridge-007.mov", "other.mov"):
        (directory / name).write_text("old")
    with pytest.raises(SegueError, match=r"edit-bridges exists.*--overwrite"):
        check_timeline_output(path, other_paths=[], overwrite=False)
    with pytest.raises(SegueError, match=r"would replace .*bridge-007"):
        check_timeline_output(path, other_paths=[directory / "bridge-007.mov"], overwrite=True)
    write_timeline(build_slow_motion_plan(take), path)
    assert sorted(file.name for file in directory.iterdir()) == ["other.mov", "retimed-001.mov"]


def test_failed_export_leaves_no_files(take, tmp_path):
    with pytest.raises(SegueError):
        write_timeline(
            build_slow_motion_plan(replace(take, path=tmp_path / "gone.mp4")),
            tmp_path / "edit.otio",
        )
    assert not list(tmp_path.iterdir())


def test_broadcast_wav_starts_at_its_time_reference(take, tmp_path):
    with av.open(str(tmp_path / "mix.wav"), "w", container_options={"write_bext": "1"}) as file:
        file.metadata["time_reference"] = str(86_400 / FPS * 48_000)
        stream = file.add_stream("pcm_s16le", 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 96_096), np.int16), "s16", "mono")
        frame.sample_rate = 48_000
        file.mux(stream.encode(frame) + stream.encode(None))
    segment = AudioSegment(str(tmp_path / "mix.wav"), 12 / FPS, 24 / FPS)
    write_timeline(
        replace(build_slow_motion_plan(take), audio_segments=[segment]), tmp_path / "edit.otio"
    )
    (clip,) = otio.adapters.read_from_file(str(tmp_path / "edit.otio")).audio_tracks()[0]
    assert clip.available_range().start_time.to_timecode() == "01:00:00:00"
    assert get_source_range(clip) == (86_400 + 12, 24)
