"""`segue slots`, end to end, including the page in a browser."""

import shlex

import numpy as np
import pytest

import segue
from segue.synthetic import Dance, MarimbaTake
from tests.media.fixtures import read_audio, read_luma_planes

SIZE = (192, 108)
LEAD_S = 0.9
TAKES = {
    "one.mp4": MarimbaTake(seed=1, duration_s=7.2, size=SIZE),
    "two <b>.mp4": MarimbaTake(
        seed=2, melody=1, first_beat=-1.5, duration_s=7.2 + LEAD_S, size=SIZE
    ),
}
CUT_TIMES = "2.4,4.8"


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("slots")
    return [take.write(directory / name) for name, take in TAKES.items()]


@pytest.fixture(scope="module")
def page_report(takes):
    return segue.slots(takes, output=takes[0].parent / "machine", at=CUT_TIMES)


def test_slots_aligns_takes_by_audio_and_bridges_every_switch(page_report, takes):
    assert [s.takes[1].start - s.start for s in page_report.sections] == pytest.approx(
        [LEAD_S] * 3, abs=0.01
    )
    switches = [(b.section, b.from_take, b.to_take) for b in page_report.bridges if b.made_frames]
    assert sorted(switches) == [(2, 1, 2), (2, 2, 1), (3, 1, 2), (3, 2, 1)]
    with pytest.raises(segue.SegueError, match="--overwrite"):
        segue.slots(takes, output=takes[0].parent / "machine", at=CUT_TIMES)


def test_slots_renders_video_and_audio_of_chosen_takes(takes, tmp_path):
    report = segue.slots(takes, output=tmp_path / "out.mov", at=CUT_TIMES, choose="1,2,1")
    rendered, (first, second) = read_luma_planes(report.output), map(read_luma_planes, takes)
    assert len(rendered) == len(first)
    for index, expected in ((30, first[30]), (108, second[108 + 27]), (190, first[190])):
        assert np.abs(rendered[index] - expected).mean() < 1.5
    samples, expected_samples = read_audio(report.output)[0][0], TAKES["one.mp4"].sound()
    assert np.corrcoef(samples[:340_000], expected_samples[:340_000])[0, 1] > 0.97


def test_slots_starts_default_sections_on_beats(takes, tmp_path):
    starts = [s.start for s in segue.slots(takes, output=tmp_path / "m", frames=0).sections[1:]]
    assert starts and np.abs((np.array(starts) + 0.3) % 0.6 - 0.3).max() < 0.04


def test_slots_rejects_unrelated_take_and_invalid_selection(takes, tmp_path):
    unrelated = Dance(duration_s=7, size=SIZE).write(tmp_path / "dance.mp4")
    cases = {
        "does not sound like": ([takes[0], unrelated], {}),
        "names 2 takes, but there are 3": (takes, {"choose": "1,2"}),
        "from 1 to 2": (takes, {"choose": "1,2,3"}),
        "too short": (takes, {"at": "2.4,2.5"}),
    }
    for message, (inputs, options) in cases.items():
        output = tmp_path / ("out.mp4" if "choose" in options else "out")
        with pytest.raises(segue.SegueError, match=message):
            segue.slots(inputs, output=output, **{"at": CUT_TIMES, **options})
        assert not output.exists()


def test_page_switches_takes_during_playback_without_gap(page_report, takes, page):
    page.goto(f"file://{page_report.output}")
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("video.currentTime > 0.1")
    page.get_by_role("spinbutton", name="Take for section 3").press("ArrowDown")
    page.wait_for_function(
        "document.getElementById('now-playing').textContent == 'Section 3 · two <b>'"
    )
    page.wait_for_function("video.currentTime > 5.6")
    time_s, buffered_range_count, pixels = page.evaluate("""() => {
        video.pause();
        const context = new OffscreenCanvas(192, 108).getContext("2d");
        context.drawImage(video, 0, 0);
        const { data } = context.getImageData(0, 0, 192, 108);
        return [video.currentTime, video.buffered.length, [...data]];
    }""")
    image = np.reshape(pixels, (108, 192, 4))[..., :3]
    first_error, second_error = (
        np.abs(take.picture(time_s + lead_s) - image).mean()
        for take, lead_s in zip(TAKES.values(), (0, LEAD_S), strict=True)
    )
    assert buffered_range_count == 1 and second_error < first_error
    argv = shlex.split(page.locator("#command").inner_text())
    assert argv == [
        "segue",
        "slots",
        *map(str, takes),
        "--at",
        CUT_TIMES,
        "--choose",
        "1,1,2",
        "-o",
        "chosen.mp4",
    ]
    page.get_by_role("button", name="Shuffle the takes").click()
    assert "--choose 1,1,2" not in page.locator("#command").inner_text()


def test_slots_overwrite_replaces_segments_of_released_page(takes, tmp_path):
    segments = tmp_path / "pieces-0123abcd"
    segments.mkdir()
    (segments / "body-1-1-1.js").touch()
    (segments / "joint-2-1-2.js").touch()
    (tmp_path / "index.html").write_text(f'<meta name="segue-pieces" content="{segments.name}">')
    segue.slots(takes, output=tmp_path, at=CUT_TIMES, frames=0, overwrite=True)
    assert not segments.exists()
    assert len(list(tmp_path.glob("pieces-*/joint-*.js"))) == 8
