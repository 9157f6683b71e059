"""`segue cut`: which frames and samples are removed, and which are synthesized."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import segue
from segue.core.times import Span
from segue.media.video import open_video
from segue.timeline.edit import build_edit, build_remaining_clips
from tests.media.fixtures import (
    LOSSLESS,
    AudioFixture,
    corrupt_frames,
    create_moving_spot_images,
    create_noise,
    create_numbered_images,
    read_audio,
    read_frame_indices,
    read_luma_planes,
    write_test_video,
)

SAMPLES = create_noise(2)
FADE_SAMPLES = 288


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("cut") / "source.mov"
    return write_test_video(path, create_numbered_images(60), audio_streams=[AudioFixture(SAMPLES)])


@pytest.fixture(scope="module")
def variable_rate_video(tmp_path_factory):
    durations = np.random.default_rng(0).integers(100, 400, 50)
    times = [Fraction(int(pts), 6000) for pts in (0, *np.cumsum(durations))]
    path = tmp_path_factory.mktemp("cut") / "variable.mp4"
    return open_video(
        write_test_video(path, create_numbered_images(50), times=times, options={"bf": "0"})
    ), times


@pytest.mark.parametrize(
    ("remove", "removed_indices"),
    [
        ("0.5-1", [*range(15, 30)]),
        (["1.5-1.6", "0.5-1", "0.7-1.1"], [*range(15, 33), 45, 46, 47]),
        (["0.5-1", "1-1.1"], [*range(15, 33)]),
        (["0.5-1", "1.02-1.1"], [*range(15, 30), 31, 32]),
        (["0-0.1", "1.9-2"], [0, 1, 2, 57, 58, 59]),
        ("0.01-2.2", [*range(1, 60)]),
    ],
    ids=["one", "unordered", "adjacent", "a frame apart", "at both ends", "all but a frame"],
)
def test_cut_removes_exactly_the_requested_frames_and_samples(
    source, tmp_path, remove, removed_indices
):
    report = segue.cut(source, tmp_path / "out.mov", remove=remove, frames=0)
    kept = [index for index in range(60) if index not in removed_indices]
    assert read_frame_indices(tmp_path / "out.mov") == kept
    assert (report.frames, report.duration) == (len(kept), len(kept) / 30)
    cuts = np.flatnonzero(np.diff(kept) > 1) + 1
    assert [bridge.cut_time for bridge in report.bridges] == pytest.approx(cuts / 30)
    actual, expected = read_audio(tmp_path / "out.mov")[0][0], SAMPLES.reshape(60, -1)[kept].ravel()
    assert len(actual) == len(expected)
    for sample in np.flatnonzero(actual != expected):
        assert np.abs(sample - 1600 * cuts).min() <= FADE_SAMPLES


@pytest.mark.parametrize("remove", ["0.4-0.5", ["0.4-0.5", "0.52-0.6"], ["0.01-0.1", "0.85-0.95"]])
def test_cut_changes_only_frames_listed_in_report(tmp_path, remove):
    source = write_test_video(
        tmp_path / "source.mov",
        create_moving_spot_images(),
        audio_streams=[AudioFixture(create_noise(1))],
        options=LOSSLESS,
    )
    hard, bridged = tmp_path / "hard.mov", tmp_path / "bridged.mov"
    segue.cut(source, hard, remove=remove, frames=0, crf=0)
    report = segue.cut(source, bridged, remove=remove, crf=0)
    synthesized = [index for bridge in report.bridges for index in bridge.made_frames]
    assert len(synthesized) == len(set(synthesized))
    changed = np.flatnonzero((read_luma_planes(bridged) != read_luma_planes(hard)).any(axis=(1, 2)))
    assert set() < set(changed) <= set(synthesized)
    assert np.array_equal(read_audio(bridged)[0], read_audio(hard)[0])


@given(st.lists(st.tuples(st.integers(0, 1800), st.integers(70, 200)), min_size=1, max_size=6))
def test_build_edit_preserves_variable_frame_durations(variable_rate_video, spans_ms):
    video, times = variable_rate_video
    spans = [
        Span(Fraction(start, 1000), Fraction(start + duration, 1000))
        for start, duration in spans_ms
    ]
    kept = [i for i in range(50) if not any(s.start <= times[i] < s.end for s in spans)]
    assume(kept)
    edit = build_edit([video], build_remaining_clips(video, spans))
    assert [frame.frame_index for frame in edit.frames] == kept
    assert np.diff(edit.times).tolist() == [times[i + 1] - times[i] for i in kept]
    assert [cut.start for cut in edit.cuts] == (np.flatnonzero(np.diff(kept) > 1) + 1).tolist()


def test_cut_shortens_held_frame(tmp_path):
    times = [Fraction(index, 30) for index in (0, 1, 2, 150, 151, 152)]
    source = write_test_video(
        tmp_path / "screen.mp4", create_numbered_images(5), times=times, options={"bf": "0"}
    )
    report = segue.cut(source, tmp_path / "out.mp4", remove="1-4", frames=0)
    assert report.duration == pytest.approx(152 / 30 - 3)
    assert read_frame_indices(tmp_path / "out.mp4") == [0, 1, 2, 2, 3, 4]


def test_cut_rejects_corrupt_frames_unless_they_are_removed(tmp_path):
    source = write_test_video(
        tmp_path / "source.mp4", create_numbered_images(60), options={"g": "1"}
    )
    corrupt_frames(source, range(25, 29))
    with pytest.raises(segue.SegueError, match=r"damaged at 0\.833-0\.966 s"):
        segue.cut(source, tmp_path / "out.mp4", remove="1.5-1.6", frames=0)
    assert list(tmp_path.iterdir()) == [source]
    assert segue.cut(source, tmp_path / "out.mp4", remove="0.833-0.966").frames == 56


def test_dry_run_writes_only_a_list_that_edits_accepts(source, tmp_path):
    report = segue.cut(source, tmp_path / "out.mp4", remove=[(1, 1.5), (0, 0.5)], dry_run=True)
    assert report.removed == [(0, 0.5), (1, 1.5)]
    assert list(tmp_path.iterdir()) == [tmp_path / "out.csv"]
    segue.cut(str(source), str(tmp_path / "out.mp4"), edits=report.output, frames=0)
    assert read_frame_indices(tmp_path / "out.mp4") == [*range(15, 30), *range(45, 60)]
