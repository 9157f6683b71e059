"""`segue join`: trimming takes, and conforming them to the first."""

from fractions import Fraction

import av
import numpy as np
import pytest

import segue
from tests.media.fixtures import (
    AudioFixture,
    create_noise,
    create_numbered_images,
    create_solid_images,
    create_tone,
    get_planes,
    read_audio,
    read_frame_indices,
    read_frame_times,
    read_frames,
    write_test_video,
)


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("takes")
    return [
        write_test_video(
            directory / f"{index}.mov",
            create_numbered_images(30, first_index=100 * index),
            audio_streams=[AudioFixture(create_noise(1, index))],
        )
        for index in range(2)
    ]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.mov"


def test_join_accepts_list_or_positional_takes(takes, output):
    report = segue.join(takes, output=output, frames=0)
    assert read_frame_indices(output) == [*range(30), *range(100, 130)]
    assert segue.join(*map(str, takes), output=str(output), frames=0, overwrite=True) == report


def test_join_trims_video_and_audio_exactly(takes, output):
    first, second = takes
    segue.join(
        f"{first}@0.5-1", f"{second}@0:00.1-0:00.4", f"{first}@0-0.2", output=output, frames=0
    )
    assert read_frame_indices(output) == [*range(15, 30), *range(103, 112), *range(6)]
    expected = np.hstack(
        [
            create_noise(1, 0)[0, 24000:],
            create_noise(1, 1)[0, 4800:19200],
            create_noise(1, 0)[0, :9600],
        ]
    )
    changed = np.flatnonzero(read_audio(output)[0][0] != expected)
    assert np.abs(changed[:, None] - [24000, 38400]).min(axis=1).max() <= 288


def test_join_accepts_at_sign_in_file_name(tmp_path, output):
    take = write_test_video(tmp_path / "live.v2@1-2.mp4", create_numbered_images(6))
    segue.join(take, f"{take}@0.1-0.2", output=output, frames=0)
    assert read_frame_indices(output) == [0, 1, 2, 3, 4, 5, 3, 4, 5]
    with pytest.raises(segue.SegueError, match=r"no file .*me\.v1@home\.mp4"):
        segue.join(take, tmp_path / "me.v1@home.mp4", output=tmp_path / "other.mp4")


@pytest.mark.parametrize("frame_rate", [15, 24, 25, Fraction(30000, 1001), 30, 50, 60])
def test_join_conforms_frame_rate_to_first_take(takes, tmp_path, output, frame_rate):
    second_take = write_test_video(
        tmp_path / "other.mkv", create_numbered_images(round(frame_rate)), frame_rate=frame_rate
    )
    segue.join(takes[0], second_take, output=output, frames=0)
    assert read_frame_times(output) == pytest.approx(np.arange(60) / 30)
    source_times_s = np.array(read_frame_indices(output)[30:]) / float(frame_rate)
    assert np.abs(source_times_s - np.arange(30) / 30).max() < 1 / frame_rate
    assert len(set(source_times_s)) == min(30, round(frame_rate))


@pytest.mark.parametrize(
    ("size", "rotation", "expected_size"),
    [((192, 128), 0, (96, 64)), ((128, 64), 90, (32, 64)), ((192, 64), 0, (96, 32))],
)
def test_join_fits_frame_size_and_preserves_aspect_ratio(
    takes, tmp_path, output, size, rotation, expected_size
):
    second_take = write_test_video(
        tmp_path / "other.mp4",
        create_solid_images(255, size=size),
        prepare=lambda _, stream: stream.set_display_rotation(rotation),
    )
    segue.join(takes[0], second_take, output=output, frames=0)
    is_white = get_planes(read_frames(output)[-1])[0] > 128
    assert (is_white.any(axis=0).sum(), is_white.any(axis=1).sum()) == expected_size
    assert np.array_equal(is_white, is_white[::-1, ::-1])


@pytest.mark.parametrize(
    "formats", [[(48000, 1), (44100, 2)], [(44100, 2), (96000, 1)], [(48000, 2), (8000, 2)]]
)
def test_join_resamples_audio_with_same_pitch_level_and_timing(tmp_path, output, formats):
    paths = [
        write_test_video(
            tmp_path / f"{index}.mov",
            create_numbered_images(30),
            audio_streams=[
                AudioFixture(create_tone(1, 440, sample_rate, channel_count), sample_rate)
            ],
        )
        for index, (sample_rate, channel_count) in enumerate(formats)
    ]
    segue.join(paths, output=output, frames=0)
    actual, output_sample_rate = read_audio(output)
    assert (output_sample_rate, len(actual)) == formats[0]
    assert np.abs(actual - create_tone(2, 440, *formats[0]))[:, :-200].max() < 0.02


@pytest.mark.parametrize("order", [1, -1])
def test_join_inserts_silence_for_take_without_audio(takes, tmp_path, output, order):
    silent_take = write_test_video(tmp_path / "silent.mp4", create_numbered_images(30))
    segue.join([takes[0], silent_take][::order], output=output, frames=0)
    audible, silence = read_audio(output)[0].reshape(2, 48000)[::order, 288:-288]
    assert np.array_equal(audible, create_noise(1, 0)[0, 288:-288])
    assert not silence.any()


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_join_keeps_every_audio_track_and_channel(tmp_path, suffix):
    center = create_tone(1, channel_count=6) * np.c_[[0, 0, 1, 0, 0, 0]]
    streams = [
        AudioFixture(center, codec="ac3", layout="5.1(side)"),
        AudioFixture(create_tone(1, 440, 96000), 96000),
    ]
    take = write_test_video(
        tmp_path / "take.mkv", create_numbered_images(30), audio_streams=streams
    )
    report = segue.join(take, take, output=tmp_path / f"out{suffix}", frames=0)
    assert read_audio(report.output, 0)[0].std(axis=1) == pytest.approx(
        center.std(axis=1), abs=0.02
    )
    assert read_audio(report.output, 1)[0].std() == pytest.approx(0.35, abs=0.02)
    assert report.warnings == []


def test_join_tags_synthetic_frames_and_drops_location(tmp_path):
    def join_and_read_tags(take, name, frames):
        segue.join(take, take, output=tmp_path / name, frames=frames)
        with av.open(tmp_path / name) as container:
            return container.metadata

    tags = {"title": "Air", "location": "+48.8577+002.2950/"}
    take = write_test_video(
        tmp_path / "take.mp4",
        create_solid_images(99, 9),
        prepare=lambda container, _: container.metadata.update(tags),
    )
    hard_cut_tags = join_and_read_tags(take, "hard.mp4", 0)
    assert hard_cut_tags["title"] == "Air"
    assert not {"comment", "location"} & set(hard_cut_tags)
    assert "synthetic frames" in join_and_read_tags(take, "bridged.mkv", 3)["COMMENT"]
    assert (
        "synthetic frames"
        in join_and_read_tags(tmp_path / "bridged.mkv", "again.mp4", 0)["comment"]
    )
