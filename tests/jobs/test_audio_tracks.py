"""Audio track selection, downmixing at any level and polarity, and audio overhang."""

import av
import numpy as np
import pytest

import segue
from segue.media.audio import read_mono
from segue.media.video import open_video
from segue.synthetic import Dance, MarimbaTake, Portrait
from tests.media.fixtures import (
    AudioFixture,
    create_noise,
    create_numbered_images,
    create_tone,
    read_audio,
    read_frame_indices,
    read_frames,
    write_test_video,
)

SAMPLE_RATE = 48_000


def create_speech(*spans_s, duration_s=8):
    time_s = np.arange(duration_s * SAMPLE_RATE) / SAMPLE_RATE
    is_spoken = sum((time_s >= start) & (time_s < end) for start, end in spans_s)
    return create_noise(duration_s) * (is_spoken * (1 + 0.5 * np.sin(25 * time_s)) + 1e-3)


def write_tracks(path, *tracks, default_index=None):
    def set_default_stream(container, _):
        if default_index is not None:
            container.streams.audio[default_index].disposition = av.stream.Disposition.default

    frames = create_numbered_images(round(10 * tracks[0].shape[1] / SAMPLE_RATE))
    return write_test_video(
        path,
        frames,
        frame_rate=10,
        audio_streams=list(map(AudioFixture, tracks)),
        prepare=set_default_stream,
    )


def find_removed_spans(source, **options):
    edit_list = source.with_suffix(".csv")
    return np.array(segue.cut(source, edit_list, silences=True, dry_run=True, **options).removed)


FIRST_VOICE, SECOND_VOICE = create_speech((0, 2), (7, 8)), create_speech((4, 5))


@pytest.mark.parametrize(
    "tracks",
    [
        [FIRST_VOICE, SECOND_VOICE],
        [np.vstack([FIRST_VOICE, SECOND_VOICE])],
        [np.vstack([FIRST_VOICE + SECOND_VOICE, -FIRST_VOICE - SECOND_VOICE])],
        [FIRST_VOICE, 0.03 * SECOND_VOICE],
        [0 * FIRST_VOICE, FIRST_VOICE + SECOND_VOICE],
        [0.01 * create_noise(8, seed=1), FIRST_VOICE + SECOND_VOICE],
        [
            np.vstack(
                [
                    FIRST_VOICE,
                    0 * FIRST_VOICE,
                    0 * FIRST_VOICE,
                    SECOND_VOICE,
                    0 * FIRST_VOICE,
                    0 * FIRST_VOICE,
                ]
            )
        ],
    ],
    ids=["tracks", "channels", "inverted", "soft track", "silent track", "hiss track", "5.1"],
)
def test_pause_requires_silence_on_every_channel(tmp_path, tracks):
    removed = find_removed_spans(write_tracks(tmp_path / "a.mkv", *tracks))
    assert removed == pytest.approx(np.array([(2.125, 3.875), (5.125, 6.875)]), abs=0.06)


def test_music_on_another_track_prevents_pause_unless_track_is_selected(tmp_path):
    music = 0.3 * MarimbaTake(duration_s=8).sound(SAMPLE_RATE)[None]
    source = write_tracks(tmp_path / "a.mkv", music, FIRST_VOICE)
    assert not find_removed_spans(source).size
    removed = find_removed_spans(source, audio_track=2, overwrite=True)
    assert removed == pytest.approx(np.array([(2.125, 6.875)]), abs=0.06)


@pytest.mark.parametrize(("track_count", "track_number"), [(1, 2), (2, 3), (2, 0)])
def test_cut_rejects_missing_audio_track(tmp_path, track_count, track_number):
    source = write_tracks(tmp_path / "a.mkv", *[FIRST_VOICE] * track_count)
    with pytest.raises(segue.SegueError, match=f"audio.track {track_number}"):
        find_removed_spans(source, audio_track=track_number)


@pytest.mark.parametrize(("audio_track", "expected_bpm"), [(None, 132), (1, 96), (2, 132)])
def test_sync_uses_default_or_selected_track(tmp_path, audio_track, expected_bpm):
    songs = [Dance(bpm=bpm, duration_s=8).sound(SAMPLE_RATE)[None] for bpm in (96, 132)]
    inverted = [np.vstack([song, -song]) for song in songs]
    source = write_tracks(tmp_path / "a.mkv", *inverted, default_index=1)
    (tmp_path / "accents.txt").write_text("1\n2\n3\n")
    report = segue.sync(
        source, tmp_path / "out.mkv", motion_beats=tmp_path / "accents.txt", audio_track=audio_track
    )
    assert report.bpm == pytest.approx(expected_bpm, abs=1)


def test_animate_uses_selected_track(tmp_path):
    source = write_tracks(tmp_path / "a.mkv", create_tone(1, 300), create_tone(1, 500))
    portrait = Portrait(256).write(tmp_path / "me.png")
    output = segue.animate(portrait, source, tmp_path / "out.mov", audio_track=2).output
    assert np.abs(np.fft.rfft(read_audio(output)[0][0], SAMPLE_RATE)).argmax() == 500


def test_read_mono_compensates_midstream_polarity_inversion(tmp_path):
    left = create_noise(4)
    right = left * np.repeat([1, -1], 2 * SAMPLE_RATE) * 0.9
    left[:, SAMPLE_RATE : 2 * SAMPLE_RATE] = right[:, SAMPLE_RATE : 2 * SAMPLE_RATE] = 0
    mono = read_mono(
        write_tracks(tmp_path / "a.mkv", np.vstack([left, right])), sample_rate=SAMPLE_RATE
    )
    for region in (np.s_[:SAMPLE_RATE], np.s_[round(2.4 * SAMPLE_RATE) :]):
        assert mono[region] == pytest.approx(0.95 * left[0, region], abs=1e-4)


@pytest.mark.parametrize("first_channel_count", [1, 2])
@pytest.mark.parametrize("layout", ["5.1", "7.1", "3.0"])
def test_join_preserves_center_channel_power_when_downmixing(tmp_path, layout, first_channel_count):
    surround = np.zeros((av.AudioLayout(layout).nb_channels, SAMPLE_RATE))
    surround[2] = create_tone(1)
    takes = [
        write_tracks(tmp_path / "a.mov", create_tone(1, channel_count=first_channel_count)),
        write_test_video(
            tmp_path / "b.mov",
            create_numbered_images(10),
            frame_rate=10,
            audio_streams=[AudioFixture(surround, layout=layout)],
        ),
    ]
    samples, _ = read_audio(segue.join(takes, output=tmp_path / "out.mov", frames=0).output)
    assert np.mean(samples[:, 50_000:90_000] ** 2, axis=1).sum() == pytest.approx(0.125, rel=0.02)


@pytest.mark.parametrize("channel_counts", [(9, 2), (2, 9)])
def test_join_mixes_unnamed_channels_with_stereo(tmp_path, channel_counts):
    takes = [
        write_test_video(
            tmp_path / f"{count}.mkv",
            create_numbered_images(10),
            frame_rate=10,
            audio_streams=[
                AudioFixture(0.2 * create_tone(1, channel_count=count), layout=f"{count}C")
            ],
        )
        for count in channel_counts
    ]
    samples, _ = read_audio(segue.join(takes, output=tmp_path / "out.mov", frames=0).output)
    assert len(samples) == channel_counts[0]
    assert samples[0, 50_000:90_000].max() > 0.09


def write_early_audio(path, codec="pcm_s16le"):
    """Write 1 s of frames, with audio from 0.5 s before them to 0.4 s after them."""
    audio_streams = [
        AudioFixture(
            np.hstack([create_tone(0.5, 300), create_tone(1, 500), create_tone(0.4, 700)]),
            codec=codec,
        )
    ]
    return write_test_video(
        path,
        create_numbered_images(10),
        times=[index / 10 for index in range(5, 16)],
        frame_rate=10,
        audio_streams=audio_streams,
        options={"bf": "0"},
    )


def measure_pitches(path, times_s):
    """Return the pitch at each of `times_s`, which count from the first frame."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    samples = np.hstack([frame.to_ndarray()[0] for frame in frames])
    starts = np.rint((np.add(times_s, read_frames(path)[0].time) - frames[0].time) * SAMPLE_RATE)
    assert starts.min() >= 0
    windows = (samples[start : start + 4800] for start in starts.astype(int))
    return [10 * np.abs(np.fft.rfft(window)).argmax() for window in windows]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_audio_before_first_frame_is_preserved(tmp_path, suffix):
    source = write_early_audio(tmp_path / "a.mkv", "aac")
    filled = segue.fill(source, tmp_path / f"fill{suffix}", span="0.4-0.5").output
    assert measure_pitches(filled, [-0.45, -0.1, 0, 0.9, 1]) == [300, 300, 500, 500, 700]
    cut = segue.cut(source, tmp_path / f"cut{suffix}", remove="0.4-0.6", frames=0).output
    assert measure_pitches(cut, [-0.45, -0.1, 0, 0.7, 0.8]) == [300, 300, 500, 500, 700]
    assert read_frame_indices(cut) == [0, 1, 2, 3, 6, 7, 8, 9]
    assert open_video(cut).duration == pytest.approx(0.8)


@pytest.mark.parametrize("second_name", ["a.mkv", "b.mkv"])
def test_join_repeats_frames_over_audio_overhang(tmp_path, second_name):
    takes = [write_early_audio(tmp_path / name) for name in ("a.mkv", second_name)]
    output = segue.join(takes, output=tmp_path / "out.mov", frames=0).output
    assert read_frame_indices(output) == [*range(10), *[9] * 4, *[0] * 5, *range(10)]
    assert measure_pitches(output, [0.9, 1.2, 1.5, 1.9, 2.9]) == [500, 700, 300, 500, 700]
    assert segue.join(takes, output=tmp_path / "bridged.mov").frames == 29
