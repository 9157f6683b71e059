import unicodedata
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import numpy as np
import opentimelineio as otio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.core.errors import SegueError
from segue.core.times import Span, parse_span
from segue.interchange.edit_list import read_removals, write_removals
from segue.interchange.timecode import parse_timecode
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.writer import write_video

NTSC = Fraction(30000, 1001)
RATES = [Fraction(25), Fraction(24000, 1001), NTSC]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("lists")


@pytest.fixture(scope="module")
def videos(directory):
    """For each frame rate, a video of 2000 frames named `my talk.mp4`."""
    black, videos_by_rate = Frame.from_rgb(np.zeros((16, 16, 3), np.uint8)), {}
    for rate in RATES:
        write_video(
            directory / "v.mp4",
            (replace(black, time=i / rate) for i in range(2000)),
            frame_rate=rate,
        )
        videos_by_rate[rate] = replace(open_video(directory / "v.mp4"), path=Path("my talk.mp4"))
    return videos_by_rate


@pytest.fixture(scope="module")
def read_removed(directory, videos):
    """A function from an edit list's text to the (start, stop) frame indices that it removes."""

    def read_ranges(text, rate=25, source_name=None, **changes):
        (directory / "list").write_bytes(text.encode())
        video = replace(videos[rate], **changes)
        frames = map(video.get_frame_range, read_removals(directory / "list", video, source_name))
        return [(indices.start, indices.stop) for indices in frames]

    return read_ranges


def build_range(start, stop, rate=25):
    return otio.opentime.TimeRange(
        *(otio.opentime.RationalTime(i, float(rate)) for i in (start, stop - start))
    )


def build_clip(start, stop, url="file:///films/my%20talk.mp4", rate=25, first=0):
    media = otio.schema.ExternalReference(url, build_range(first, first + 2000, rate))
    return otio.schema.Clip("shot", media, build_range(first + start, first + stop, rate))


def build_timeline(*video_tracks, audio=(), adapter="otio_json"):
    tracks = [otio.schema.Track("V", list(items)) for items in video_tracks]
    tracks += [otio.schema.Track("A", list(audio), kind="Audio")] if audio else []
    return otio.adapters.write_to_string(otio.schema.Timeline("edit", tracks), adapter)


def add_effect(item, effect):
    item.effects.append(effect)
    return item


EVENT = "001  AX V C 00:00:02:00 00:00:10:00 01:00:00:00 01:00:08:00\n"
TWO_DIRECTORIES = build_timeline(
    [build_clip(0, 100, "file:///a/my%20talk.mp4"), build_clip(200, 300, "file:///b/my%20talk.mp4")]
)
TWO_REELS = """001 A001 V C 00:00:00:00 00:00:04:00 00:00:00:00 00:00:04:00
* FROM CLIP NAME: my talk.mp4
002 B001 V C 00:00:08:00 00:00:12:00 00:00:04:00 00:00:08:00
* FROM CLIP NAME: my talk.mp4
"""


@pytest.mark.parametrize("adapter", ["otio_json", "cmx_3600"])
@given(
    edges=st.lists(st.integers(0, 2000), min_size=2, max_size=12, unique=True).map(sorted),
    rate=st.sampled_from(RATES),
    hour=st.sampled_from([0, 1, 10]),
)
def test_timeline_removes_complement_of_its_clips(read_removed, adapter, edges, rate, hour):
    edges = edges[: len(edges) // 2 * 2]
    # The adapter writes 29.97 as drop-frame, whose hour is 108 frames shorter.
    first = hour * (3600 * round(rate) - 108 * (rate == NTSC))
    clips = [
        build_clip(*pair, rate=rate, first=first)
        for pair in zip(edges[::2], edges[1::2], strict=True)
    ]
    gaps = zip([0, *edges[1::2]], [*edges[::2], 2000], strict=True)
    assert read_removed(build_timeline(clips, adapter=adapter), rate) == [
        (a, b) for a, b in gaps if a < b
    ]


@given(frame_index=st.integers(0, 2_000_000), rate=st.sampled_from([*RATES, 2 * NTSC]))
def test_parse_timecode_agrees_with_opentimelineio(frame_index, rate):
    timecode = otio.opentime.RationalTime(frame_index, float(rate)).to_timecode()
    assert parse_timecode(timecode, rate) == frame_index / rate


@pytest.mark.parametrize(
    ("timecode", "frame_rate", "frame_index"),
    [
        ("00:00:01.10", Fraction(25), 35),
        ("00:01:00:02", NTSC, 1802),
        ("00:01:00;02", Fraction(30), 1800),
        ("00:01:00;02", Fraction(25), 1502),
        ("00:00:02:00", Fraction(249, 10), 50),
    ],
)
def test_parse_timecode_uses_separator_and_nominal_rate(timecode, frame_rate, frame_index):
    assert parse_timecode(timecode, frame_rate) == frame_index / frame_rate


def test_edl_ignores_music_dissolves_black_and_other_sources(read_removed):
    edl = """TITLE: 12 Lesson\r
FCM: NON-DROP FRAME

001  BL       V     C        00:00:00:00 00:00:01:00 01:00:00:00 01:00:01:00
002  AX       AA/V  C        01:00:02:00 01:00:10:00 01:00:01:00 01:00:09:00
* FROM CLIP NAME: My Talk.MP4
003  AX       A2    C        01:00:00:00 01:00:30:00 01:00:00:00 01:00:30:00
* FROM CLIP NAME: music.wav
004  AX       A     C        01:00:10:00 01:00:11:00 01:00:09:00 01:00:10:00
* FROM CLIP NAME: My Talk.MP4
005  AX       V     C        01:00:10:00 01:00:10:00 01:00:09:00 01:00:09:00
005  AX       V     D    012 01:00:20:00 01:00:30:05 01:00:09:00 01:00:19:05
* FROM CLIP NAME: My Talk.MP4
* TO CLIP NAME: My Talk.MP4
006  AX       V     C        01:00:30:05 01:00:30:05 01:00:19:05 01:00:19:05
006  AX       V     D    012 01:00:40:00 01:00:45:00 01:00:19:05 01:00:24:05
* FROM CLIP NAME: My Talk.MP4
* TO CLIP NAME: credits.mov
"""
    assert read_removed(edl) == [(0, 50), (250, 500), (767, 2000)]


def test_edl_drop_frame_mode_applies_to_timecodes_with_colons(read_removed):
    event = "001  TAPE1 V C 01:00:00:00 01:01:00:02 00:00:00:00 00:01:00:02"
    assert read_removed(f"FCM: DROP FRAME\n{event}", NTSC) == [(1800, 2000)]
    assert read_removed(f"FCM: NON-DROP FRAME\n{event}", NTSC) == [(1802, 2000)]


def test_edl_timecodes_are_relative_to_source_start_timecode(read_removed):
    event = "001  AX V C 14:23:12:10 14:23:20:10 00:00:00:00 00:00:08:00"
    assert read_removed(event, metadata={"timecode": "14:23:10:10"}) == [(0, 50), (250, 2000)]
    with pytest.raises(SegueError, match=r"line 1: the clips play 51792.4-51800.4 s"):
        read_removed(event)


def test_timeline_keeps_audio_under_cutaway_and_drops_disabled_clip(read_removed):
    disabled = build_clip(900, 950)
    disabled.enabled = False
    video_track = [
        build_clip(0, 100),
        build_clip(0, 50, "C:\\films\\hands.mov"),
        build_clip(150, 200),
        disabled,
    ]
    assert read_removed(build_timeline(video_track, audio=[build_clip(0, 200)])) == [(200, 2000)]


def test_nested_timeline_keeps_only_its_visible_range(read_removed):
    inner = otio.schema.Track(children=[build_clip(100, 200), build_clip(300, 400)])
    nested = otio.schema.Stack(children=[inner], source_range=build_range(50, 120))
    assert read_removed(build_timeline([nested])) == [(0, 150), (200, 300), (320, 2000)]


@pytest.mark.parametrize(
    ("text", "source_name", "expected"),
    [
        (TWO_DIRECTORIES, "b/my talk.mp4", [(0, 200), (300, 2000)]),
        (TWO_DIRECTORIES, "file:///a/my%20talk.mp4", [(100, 2000)]),
        (TWO_DIRECTORIES, "A\\My Talk.mp4", [(100, 2000)]),
        (TWO_REELS, "B001", [(0, 200), (300, 2000)]),
        (build_timeline([build_clip(0, 100, "holiday.mov")]), "holiday.mov", [(100, 2000)]),
        (build_timeline([build_clip(0, 100, "holiday.mov")]), "shot", [(100, 2000)]),
        (f"{EVENT}* FROM CLIP NAME: holiday.mov", "holiday", [(0, 50), (250, 2000)]),
        (EVENT.replace("AX", "MY_TALK"), None, [(0, 50), (250, 2000)]),
        (f"{EVENT}* FROM CLIP NAME: my talk.mov", None, [(0, 50), (250, 2000)]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_source_is_selected_by_path_name_or_reel(read_removed, text, source_name, expected):
    assert read_removed(text, source_name=source_name) == expected


@pytest.mark.parametrize(("stored", "listed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_source_names_match_in_any_unicode_normal_form(read_removed, stored, listed):
    url = quote(unicodedata.normalize(listed, "file:///Répétition.mp4"), safe=":/")
    text = build_timeline([build_clip(0, 100, url), build_clip(0, 100, "other.mov")])
    assert read_removed(text, path=Path(unicodedata.normalize(stored, "répétition.mp4"))) == [
        (100, 2000)
    ]


@pytest.mark.parametrize("transition", ["D    050", "W001 050"])
@pytest.mark.parametrize("incoming", ["BL", "TITLES"])
def test_edl_transition_to_another_source_extends_outgoing_clip(read_removed, transition, incoming):
    edl = f"""{EVENT}* FROM CLIP NAME: my talk.mp4
002 AX V C 00:00:10:00 00:00:10:00 01:00:08:00 01:00:08:00
002 {incoming} V {transition} 00:00:00:00 00:00:05:00 01:00:08:00 01:00:13:00
* FROM CLIP NAME: my talk.mp4
"""
    assert read_removed(edl) == [(0, 50), (300, 2000)]


def test_otio_transition_extends_clip_unless_both_sides_share_source(read_removed):
    def build_dissolve():
        in_offset, out_offset = (otio.opentime.RationalTime(i, 25) for i in (10, 20))
        return otio.schema.Transition(in_offset=in_offset, out_offset=out_offset)

    black = [otio.schema.Gap(source_range=build_range(0, 50)) for _ in range(2)]
    clips = [build_clip(100, 200), build_dissolve(), build_clip(300, 400)]
    text = build_timeline([black[0], build_dissolve(), *clips, build_dissolve(), black[1]])
    assert read_removed(text) == [(0, 90), (200, 300), (420, 2000)]


@pytest.mark.parametrize("trimmed", ["track", "stack"])
def test_otio_trim_applies_to_top_level_track_or_stack(read_removed, trimmed):
    edit = otio.adapters.read_from_string(
        build_timeline([build_clip(100, 200), build_clip(300, 400)])
    )
    (edit.tracks[0] if trimmed == "track" else edit.tracks).source_range = build_range(50, 120)
    assert read_removed(otio.adapters.write_to_string(edit)) == [(0, 150), (200, 300), (320, 2000)]


@pytest.mark.parametrize(("speed", "rate"), [("025.0", 25), ("029.9", NTSC), ("030.0", NTSC)])
def test_edl_motion_effect_at_normal_speed_is_ignored(read_removed, speed, rate):
    assert read_removed(f"{EVENT}M2   AX   {speed}   00:00:02:00", rate) == read_removed(
        EVENT, rate
    )


def test_otio_effects_that_preserve_speed_are_accepted(read_removed):
    item = add_effect(build_clip(0, 100), otio.schema.LinearTimeWarp(time_scalar=1))
    assert read_removed(build_timeline([add_effect(item, otio.schema.Effect("blur"))])) == [
        (100, 2000)
    ]


def test_timeline_keeps_audio_under_thousand_cutaways(read_removed):
    video_track = [build_clip(i, i + 1, *["hands.mov"] * (i % 2)) for i in range(2000)]
    assert read_removed(
        build_timeline(video_track, audio=[build_clip(i, i + 1) for i in range(1999)])
    ) == [(1999, 2000)]


def test_start_timecode_is_not_inferred_for_video_with_timecode_tag(read_removed):
    with pytest.raises(SegueError, match="starts at 3605 s"):
        read_removed(EVENT.replace(" 00:00", " 01:00"), metadata={"timecode": "01:00:05:00"})


def test_audacity_labels_skip_frequency_lines_and_point_labels(read_removed):
    labels = "8.000000\t9.000000\tcough\n\\\t300.0\t900.0\n5.000000\t5.000000\tcheck\n1.0\t2.0\t\n"
    assert read_removed(labels) == [(25, 50), (200, 225)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            build_timeline([build_clip(500, 600), build_clip(0, 100)]),
            "the clip at 4.00 s: the clip goes back",
        ),
        (build_timeline([build_clip(0, 100), build_clip(0, 100)]), "the clip goes back"),
        (
            build_timeline([build_clip(0, 9, "a.mov"), build_clip(0, 9, "b.mov")]),
            r"no clip is my talk.mp4 .*a.mov, b",
        ),
        (
            build_timeline([build_clip(0, 9, "holiday.mov")]),
            "no clip is my talk.mp4 .*--source-name",
        ),
        (f"{EVENT}* FROM CLIP NAME: holiday.mov", "no clip is my talk.mp4 .*holiday.mov"),
        (EVENT.replace("AX", "HOLIDAY"), "no clip is my talk.mp4 .*HOLIDAY"),
        (f"{EVENT}* FROM CLIP NAME: my talk.mp4\n* FROM FILE: /b.mov", "no clip is my talk.mp4"),
        (TWO_DIRECTORIES, "several sources .*/a/my talk.mp4.*/b/my talk.mp4.*--source-name"),
        (TWO_REELS, r"several sources .*\(reel A001\).*\(reel B001\)"),
        (
            build_timeline(
                [build_clip(0, 100)],
                [otio.schema.Gap(source_range=build_range(0, 20)), build_clip(500, 520)],
            ),
            "plays over",
        ),
        (build_timeline([add_effect(build_clip(0, 9), otio.schema.TimeEffect())]), "is retimed"),
        (build_timeline([add_effect(build_clip(0, 9), otio.schema.FreezeFrame())]), "is retimed"),
        (f"{EVENT}M2   AX   050.0   00:00:02:00", "line 1: .* is retimed"),
        (f"{EVENT}M2   AX   -025.0   00:00:02:00", "line 1: .* is retimed"),
        (
            '{"OTIO_SCHEMA": "Timeline.1", "name": "", "metadata": {}, "tracks": null}',
            "not a single, complete",
        ),
        (build_timeline([]), "its clips: none"),
        (
            build_timeline([build_clip(0, 100)])[:300],
            "not a single, complete OpenTimelineIO timeline",
        ),
        ('{"spans": [[1, 2]]}', "not a single, complete OpenTimelineIO timeline"),
        ("001 AX V C 00:00:00:00 00:00:08:00 00:00:00:00 00:00:04:00", "line 1: .* is retimed"),
        (
            "\n001 AX V C 00:00:00:00 00:00:08:29 00:00:00:00 00:00:08:29",
            "line 2: 00:00:08:29 is not",
        ),
        ("start,end\n1,2\n5,4", "line 3: The span 5-4 runs backwards"),
        ("start,end\n1,2\n70,90", "line 3: The span 70-90 is out of range"),
        ("1.0\t1.0\there", "marks only points"),
    ],
    ids=lambda value: value[:20],
)
def test_read_removals_rejects_invalid_or_unsupported_edit_list(read_removed, text, message):
    with pytest.raises(SegueError, match=message):
        read_removed(text)


@pytest.mark.parametrize("name", ["pauses.csv", "pauses.txt"])
@given(starts=st.lists(st.fractions(0, 60, max_denominator=90_000), max_size=6))
def test_write_removals_round_trips_exactly(directory, videos, name, starts):
    spans = [Span(start, start + 1) for start in sorted(starts)]
    write_removals(directory / name, spans)
    assert read_removals(directory / name, videos[NTSC]) == spans


def test_write_removals_uses_shortest_decimals(directory):
    write_removals(directory / "spans.csv", [parse_span("0-1.25")])
    assert (directory / "spans.csv").read_text() == "start,end\n0.0,1.25\n"
