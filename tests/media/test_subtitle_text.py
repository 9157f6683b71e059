"""Classification of subtitle tracks as language or telemetry."""

import pytest

from segue.media.subtitle_text import is_language_track, is_position_record


def build_events(*texts):
    return [f"0,0,Default,,0,0,0,,{text}" for text in texts]


@pytest.mark.parametrize("cue_count", [1, 5])
@pytest.mark.parametrize(
    "text",
    [
        "gsensori,4,512,-67,-13,100;GNRMC,16131{cue}.00,A,4529.87489,N,07337.01215,W,6.225,,,A*52",
        "$GPGGA,12351{cue},4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,*47",
        "F/2.8, SS 120, ISO 100, EV 0, GPS (2.295{cue}, 48.8577, 19), D 3.1m, H 12.0m",
        r"FrameCnt: {cue}\N[iso: 100] [latitude: 48.857700] [longtitude: 2.295000] [rel_alt: 1.3]",
        '{{"lat":48.85{cue},"lon":2.29}}',
        "N45.4979{cue} W73.61687 52 km/h",
        "48°51'2{cue}\" N 2°17'40\" E",
        "lat=48.8{cue} lon=2.29",
        "u09tunq{cue}8f0a6c1e77b2d9",
    ],
)
def test_is_language_track_rejects_telemetry_log(text, cue_count):
    assert not is_language_track(build_events(*(text.format(cue=cue) for cue in range(cue_count))))


def test_is_language_track_rejects_repeated_plain_text_template():
    assert not is_language_track(
        build_events(*(f"North 45 29 {cue} West 73 37 01 at 50 km" for cue in range(9)))
    )


@pytest.mark.parametrize(
    "texts",
    [
        ["So, my PIN is 4821, thanks"],
        ["Line 1", "Line 2", "Line 3", "Line 4"],
        ["5, 6, 7, 8!", "1, 2, 3, 4", "5, 6, 7, 8", "1 2 3", "1, 2, 3, 4"],
        ["♪", "[Music]", "♪ ♪", "..."],
        [r"{\i1}C'est l'été{\i0}\Nà 3:30, n'est-ce pas ?", "It costs $1,299.", "The 1990s"],
        ["今天是2024年5月9日，天气很好。", "こんにちは", "안녕하세요"],  # noqa: RUF001
        ["مرحبا بالعالم", "नमस्ते दुनिया", "สวัสดีครับ", "Привет, мир"],
        ["The tower is at 48.8577 north and 2.2950 east.", "Shall we go?", "Yes."],
    ],
)
def test_is_language_track_accepts_speech(texts):
    events = build_events(*texts)
    assert is_language_track(events)
    assert not any(map(is_position_record, events))


def test_is_position_record_detects_coordinates_among_speech():
    events = build_events("Hello", "GNRMC,161313.00,A,4529.87489,N,07337.01215,W", "Goodbye")
    assert is_language_track(events)
    assert list(map(is_position_record, events)) == [False, True, False]
