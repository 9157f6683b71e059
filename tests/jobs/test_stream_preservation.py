"""Preservation of subtitles, chapters, audio streams and tags in outputs."""

from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

import segue
from tests.media.fixtures import (
    AudioFixture,
    create_numbered_images,
    create_tone,
    read_audio,
    read_packets,
    write_test_video,
)

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm"]
MILLISECOND = Fraction(1, 1000)


def write_subtitled_video(path, *, subtitles=None, chapters=(), tags=None, duration_s=4, **options):
    """Write a 10 fps video. `subtitles` maps a language to a list of (start, end, text)."""

    def add_metadata(container, _):
        container.metadata.update(tags or {})
        container.set_chapters(
            [
                {"id": chapter_id, "start": start, "end": end, "time_base": Fraction(1)}
                | {"metadata": {"title": title}}
                for chapter_id, (start, end, title) in enumerate(chapters, 1)
            ]
        )
        packets = []
        for language, cues in (subtitles or {}).items():
            stream = container.add_mux_stream("subrip")
            stream.metadata["language"] = language
            for start, end, text in cues:
                packet = av.Packet(text.encode())
                packet.stream, packet.time_base = stream, MILLISECOND
                packet.pts = packet.dts = round(1000 * start)
                packet.duration = round(1000 * (end - start))
                packets.append(packet)
        return packets

    return write_test_video(
        path,
        create_numbered_images(10 * duration_s),
        frame_rate=10,
        prepare=add_metadata,
        **options,
    )


def read_subtitle_cues(path, field="dialogue"):
    """Return a list of (start, end, text) by language. `field` is `dialogue` or `ass`."""
    with av.open(str(path)) as container:
        tracks = {stream.language: [] for stream in container.streams.subtitles}
        for packet in container.demux(*container.streams.subtitles) if tracks else ():
            for event in packet.decode() if packet.size else ():
                bounds = (packet.pts, packet.pts + packet.duration)
                times = [round(float(pts * packet.time_base), 3) for pts in bounds]
                tracks[packet.stream.language].append((*times, getattr(event, field).decode()))
    return tracks


def read_chapter_starts(path):
    """Return (start, title) for each chapter."""
    with av.open(str(path)) as container:
        return [
            (round(float(chapter["start"] * chapter["time_base"]), 3), chapter["metadata"]["title"])
            for chapter in container.chapters()
        ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cut_retimes_subtitles_and_chapters_repeatedly(tmp_path, suffix):
    cues = [
        (0.2, 0.6, "Before, 舞 <i>café</i>"),
        (0.7, 1.1, "Across"),
        (1.2, 1.6, "Gone"),
        (1.6, 2.1, "All but gone"),
        (2.2, 2.5, "After"),
        (2.2, 3.6, "Partly cut"),
    ]
    source = write_subtitled_video(
        tmp_path / "a.mkv",
        subtitles={"eng": cues, "fra": [(3.6, 3.9, "Après")]},
        chapters=[(0, 1, "One"), (1, 2, "Gone"), (2, 3, "Twö"), (3, 4, "Three")],
    )
    report = segue.cut(source, tmp_path / f"b{suffix}", remove=["1-2", "2.5-3.2"], frames=0)
    assert report.warnings == [
        "Subtitles that may hold removed words are left out, at 1.2 s. Write those again."
    ]
    assert read_subtitle_cues(report.output) == {
        "eng": [(0.2, 0.6, "Before, 舞 café"), (0.7, 1.0, "Across"), (1.2, 1.5, "After")],
        "fra": [(1.9, 2.2, "Après")],
    }
    assert read_chapter_starts(report.output) == [(0, "One"), (1, "Twö"), (1.5, "Three")]
    second_report = segue.cut(report.output, tmp_path / "c.mkv", remove="0-0.1", frames=0)
    assert second_report.warnings == []
    assert r"{\i1}café" in read_subtitle_cues(second_report.output, "ass")["eng"][0][2]
    assert read_subtitle_cues(second_report.output)["fra"] == [(1.8, 2.1, "Après")]
    assert read_chapter_starts(second_report.output) == [(0, "One"), (0.9, "Twö"), (1.4, "Three")]


def test_join_merges_subtitles_by_language_and_adds_default_chapters(tmp_path):
    intro = write_subtitled_video(tmp_path / "intro.mkv", duration_s=1)
    first = write_subtitled_video(
        tmp_path / "a.mkv", subtitles={"eng": [(1, 2, "One")]}, chapters=[(0, 4, "A")]
    )
    second = write_subtitled_video(
        tmp_path / "b.mkv", subtitles={"deu": [(0, 1, "Zwei")], "eng": [(0, 1, "Two")]}
    )
    takes = intro, f"{first}@0.5-2.5", f"{first}@1-2", f"{second}@0-1"
    output = segue.join(takes, output=tmp_path / "out.mp4", frames=0).output
    assert read_subtitle_cues(output) == {
        "eng": [(1.5, 2.5, "One"), (3, 4, "One"), (4, 5, "Two")],
        "deu": [(4, 5, "Zwei")],
    }
    assert read_chapter_starts(output) == [(0, "intro"), (1, "A"), (3, "A"), (4, "b")]


def test_fill_merges_overlapping_subtitles_in_mp4(tmp_path):
    source = write_subtitled_video(
        tmp_path / "a.mkv", subtitles={"eng": [(1, 3, "Long, one"), (1, 2, "Short, two")]}
    )
    output = segue.fill(source, tmp_path / "out.mp4", span="3.5-3.6").output
    assert read_subtitle_cues(output)["eng"] == [
        (1, 2, "Long, one\nShort, two"),
        (2, 3, "Long, one"),
    ]


def test_sync_retimes_subtitles(tmp_path):
    source = write_subtitled_video(tmp_path / "a.mkv", subtitles={"eng": [(1.2, 2.2, "Hit")]})
    (tmp_path / "hits.txt").write_text("1.2\n2.2\n3.2\n")
    report = segue.sync(source, tmp_path / "out.mkv", bpm=60, motion_beats=tmp_path / "hits.txt")
    assert read_subtitle_cues(report.output)["eng"] == [(1, 2, "Hit")]


def test_cut_drops_telemetry_subtitles_with_warning(tmp_path):
    text = "F/2.8, ISO 100, GPS (2.2950, 48.8577, 19), H 12.0m"
    log = [(start, start + 1, text) for start in range(4)]
    source = write_subtitled_video(tmp_path / "a.mkv", subtitles={"eng": log})
    report = segue.cut(source, tmp_path / "out.mkv", remove="1-2", frames=0)
    assert b"48.8577" not in (tmp_path / "out.mkv").read_bytes()
    assert "where it was filmed" in report.warnings[0]


def test_cut_drops_bitmap_subtitles_with_warning(tmp_path):
    source = write_test_video(
        tmp_path / "a.mkv",
        create_numbered_images(9),
        prepare=lambda container, _: container.add_mux_stream("dvd_subtitle"),
    )
    report = segue.cut(source, tmp_path / "out.mp4", remove="0-0.1")
    assert report.warnings == [
        f"{source} has subtitles that are not text, which the output does not keep."
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("tags", "expected_date"),
    [
        ({}, "2023-05-09T11:48:30"),
        ({"com.apple.quicktime.creationdate": "2023-05-08T12:41:46+0100"}, "2023-05-08T11:41:46"),
    ],
)
def test_cut_preserves_capture_date_and_drops_location(tmp_path, suffix, tags, expected_date):
    location_tags = dict.fromkeys(
        ["location", "com.apple.quicktime.location.ISO6709"], "+48.8577+002.29/"
    )
    tags = {"creation_time": "2023-05-09T11:48:30Z", **location_tags, **tags}
    options = {"movflags": "use_metadata_tags"}
    source = write_subtitled_video(
        tmp_path / "a.mov", tags=tags, duration_s=1, muxer_options=options
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0-0.1").output
    with av.open(output) as container:
        assert container.metadata["creation_time"].startswith(expected_date)
        assert not any("48.85" in value for value in container.metadata.values())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_cut_preserves_audio_language_title_and_disposition(tmp_path, suffix):
    def set_stream_metadata(container, _):
        for stream, language, title in zip(
            container.streams.audio, ("eng", "jpn"), ("Room", "Mix"), strict=True
        ):
            stream.metadata.update(language=language, title=title)
        container.streams.audio[1].disposition = av.stream.Disposition.default

    audio_streams = [AudioFixture(create_tone(1, pitch_hz)) for pitch_hz in (300, 500)]
    source = write_test_video(
        tmp_path / "a.mkv",
        create_numbered_images(30),
        audio_streams=audio_streams,
        prepare=set_stream_metadata,
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0-0.1").output
    with av.open(output) as container:
        streams = container.streams.audio
        titles = [stream.metadata.get("title") or stream.metadata["name"] for stream in streams]
        assert titles == ["Room", "Mix"]
        assert [stream.language for stream in streams] == ["eng", "jpn"]
        assert [bool(stream.disposition) for stream in streams] == [False, True]


@pytest.mark.parametrize(
    ("channel_count", "suffix"), [*product([3, 4, 5, 6, 8, 16], SUFFIXES), (9, ".mov")]
)
def test_cut_keeps_audio_channels_separate(tmp_path, channel_count, suffix):
    pitches_hz = 40 + 4 * np.arange(channel_count)  # Within 5.1's LFE band.
    audio_streams = [
        AudioFixture(
            np.vstack([create_tone(0.8, pitch_hz) for pitch_hz in pitches_hz]),
            layout=f"{channel_count}C",
        )
    ]
    source = write_test_video(
        tmp_path / "a.mkv", create_numbered_images(24), audio_streams=audio_streams
    )
    output = segue.cut(source, tmp_path / f"out{suffix}", remove="0.6-0.8").output
    peak_frequencies = np.abs(np.fft.rfft(read_audio(output)[0][:, :24000], 48000)).argmax(axis=1)
    assert peak_frequencies == pytest.approx(pitches_hz, abs=1)
    assert len(read_packets(output, video=0)) == 18
