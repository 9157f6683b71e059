import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from segue.body.skeleton import BODY
from segue.core.times import parse_span
from segue.media.video import open_video
from segue.reports.models import BridgeEntry, BridgeReport, Report
from segue.reports.writers import write_report
from segue.synthetic import Dance, MarimbaTake
from segue.timeline.bridge import Bridge
from segue.timeline.edit import build_clip, build_edit, build_plan

SIZE = (320, 180)
MARKUP = '<img src=x onerror="alert(1)"> & {{ 7 * 7 }}'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find_attributes(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


@pytest.fixture(scope="module")
def bridge_page(tmp_path_factory):
    """The report of a bridge and a hard cut. The output shows another scene than the input, so
    that the halves of a preview can be distinguished."""
    directory = tmp_path_factory.mktemp("report")
    take = open_video(MarimbaTake(duration_s=4, size=SIZE).write(directory / "take.mp4"))
    output = Dance(duration_s=3, size=SIZE).write(directory / "out.mp4")
    clips = [build_clip(0, take, parse_span(span)) for span in ("0-1", "1.5-2.5", "3-4")]
    edit = build_edit([take], clips)
    pose_path = np.zeros((9, len(BODY), 3))
    pose_path[:, BODY.index("left_wrist")] = [(100 + 5 * index, 90, 1) for index in range(9)]
    times = edit.times
    bridge = Bridge(
        times[26:35], times[26], times[35], times[30], edit.frames[26:35], "pose", 0.6, 0.83
    )
    bridge = replace(bridge, pose_path=[pose_path])
    hard_cut = Bridge([], times[60], times[60], times[60], [], "cut", 0.1, 0.07, reason=MARKUP)
    report = BridgeReport(
        job="cut",
        inputs=[MARKUP],
        output=str(output),
        duration=3,
        frames=90,
        pieces=[],
        bridges=[BridgeEntry.from_bridge(bridge, 26), BridgeEntry.from_bridge(hard_cut, 60)],
    )
    plan = build_plan(edit, [(range(26, 35), bridge), (range(60, 60), hard_cut)])
    write_report(directory / "report.html", report, plan)
    return ParsedPage(directory / "report.html")


def test_bridge_preview_shows_hard_cut_beside_output(bridge_page, tmp_path):
    uri = bridge_page.find_attributes("video")[0]["src"]
    (tmp_path / "loop.mp4").write_bytes(base64.b64decode(uri.partition(",")[2]))
    frames = [frame.to_rgb() for frame in open_video(tmp_path / "loop.mp4").iter_frames()]
    assert len(frames) == 20 + 9 + 20
    candidates = {index: MarimbaTake(size=SIZE).picture(index / 30) for index in (29, 45)}
    for loop_index, expected_source_index in ((23, 29), (24, 45)):
        left, right = np.hsplit(frames[loop_index], 2)
        errors = {index: cv2.absdiff(left, image).mean() for index, image in candidates.items()}
        assert min(errors, key=errors.get) == expected_source_index
        assert cv2.absdiff(right, Dance(size=SIZE).picture((6 + loop_index) / 30)).mean() < 6


def test_bridge_page_has_filmstrip_pose_path_confidence_and_reason(bridge_page):
    classes = [figure["class"] for figure in bridge_page.find_attributes("figure")]
    assert classes == [
        *["comparison", "source", *["synthesized"] * 5, "source", "pose"],
        *["comparison", "source", "source"],
    ]
    path_data = bridge_page.find_attributes("path")[-1]["d"]
    trajectory = np.array(re.findall(r"([\d.]+),([\d.]+)", path_data), float)
    assert np.diff(trajectory, axis=0).tolist() == [[5, 0]] * 8
    expected_text = r"Bridge at 0:01.00.*0\.83.*Plain cut at 0:02.00.*0\.07"
    assert re.search(expected_text, bridge_page.text, re.S)
    assert bridge_page.text.count(MARKUP) == 2


def test_bridge_page_is_self_contained(bridge_page):
    urls = [
        value
        for _, attributes in bridge_page.elements
        for name, value in attributes.items()
        if name in ("src", "href", "poster")
    ]
    assert len(urls) > 10 and all(url.startswith(("data:", "#")) for url in urls)


def test_report_without_template_is_written_as_generic_page_or_json(tmp_path):
    class CountReport(Report):
        times: list[tuple[float, float]]

    report = CountReport(
        job="count", inputs=["a.mp4"], output=None, warnings=[MARKUP], times=[(1, 2.5)]
    )
    write_report(tmp_path / "report.HTML", report)
    write_report(tmp_path / "report.json", report)
    page = ParsedPage(tmp_path / "report.HTML")
    assert MARKUP in page.text and not page.find_attributes("img")
    assert re.search(r"Times\s*\(1.0, 2.5\s*\)", page.text)
    assert json.loads((tmp_path / "report.json").read_text())["times"] == [[1, 2.5]]
