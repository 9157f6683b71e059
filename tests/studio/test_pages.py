"""End-to-end tests of the studio's page in a browser."""

import re
import shlex

import numpy as np
from playwright.sync_api import expect

from segue.media.video import open_video
from segue.synthetic import Dance
from tests.media.fixtures import (
    AudioFixture,
    create_numbered_images,
    create_tone,
    read_frame_indices,
    write_test_video,
)


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def upload_video(page, path):
    with page.expect_file_chooser() as chooser:
        get_button(page, "Add files").click()
    chooser.value.set_files(path)
    expect(page.locator(".viewport video").first).to_have_js_property("readyState", 4)


def drag_on_timeline(page, start_fraction, end_fraction, *, y_px):
    box = page.locator(".lanes").bounding_box()
    page.mouse.move(box["x"] + start_fraction * box["width"], box["y"] + y_px)
    page.mouse.down()
    page.mouse.move(box["x"] + end_fraction * box["width"], box["y"] + y_px, steps=4)
    page.mouse.up()


def download_result(page, directory):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    download.value.save_as(directory / "result.mp4")
    return directory / "result.mp4"


def test_cut_spans_marked_by_mouse_and_keyboard_persist_across_reload(studio_page, tmp_path):
    page, name = studio_page, "<img src=x onerror=alert(1)> it's.mp4"
    upload_video(page, write_test_video(tmp_path / name, create_numbered_images(120)))
    expect(page.locator("#asset-list b")).to_have_text(name)
    drag_on_timeline(page, 0.254, 0.379, y_px=100)
    expect(page.locator(".badge")).to_have_text(re.compile(r"\d+%|cut"))
    expect(page.locator(".edit-point-preview video")).to_have_js_property("readyState", 4)
    for key in ("End", "Shift+ArrowLeft", "i", *["ArrowRight"] * 3, "o"):
        page.keyboard.press(key)
    drag_on_timeline(page, 0.05, 0.1, y_px=100)
    expect(page.locator(".time-range")).to_have_count(3)
    page.keyboard.press("Control+z")
    with page.expect_response(lambda r: "drafts" in r.url and "frames" in r.request.post_data):
        page.get_by_label("Frames in a bridge").fill("0")
        page.keyboard.press("Tab")
    page.reload()
    expected_spans = ["0:01.00 \u2013 0:01.50", "0:03.00 \u2013 0:03.10"]
    expect(page.locator(".time-range")).to_contain_text(expected_spans)
    expect(page.locator("code")).to_contain_text("--remove 1-1.5 --remove 3-3.1 --frames 0")
    _, job, source, *_ = shlex.split(page.locator("code").text_content())
    assert job == "cut" and source.endswith(name)
    get_button(page, "Cut the video").click()
    expected_indices = [*range(30), *range(45, 90), *range(93, 120)]
    assert read_frame_indices(download_result(page, tmp_path)) == expected_indices


def test_fields_take_range_default_and_help_from_schema(studio_page, client, tmp_path):
    page, schema = studio_page, client.get("/api/schema").json()
    schema["cut"]["slack"] |= {"minimum": 1, "maximum": 7, "default": 3, "help": "Help text."}
    page.route("**/api/schema", lambda route: route.fulfill(json=schema))
    page.reload()
    upload_video(page, write_test_video(tmp_path / "a.mp4", create_numbered_images(3)))
    field = page.get_by_title("Help text.").get_by_role("spinbutton")
    assert [field.get_attribute(name) for name in ("min", "max", "placeholder")] == ["1", "7", "3"]


def test_pauses_can_be_accepted_or_rejected_at_phone_width(studio_page, tmp_path):
    page = studio_page
    page.set_viewport_size({"width": 375, "height": 740})
    tone, silence = create_tone(0.7), 0 * create_tone(1)
    audio = AudioFixture(np.hstack([tone, silence, tone, silence, create_tone(0.6)]))
    images = create_numbered_images(120)
    upload_video(page, write_test_video(tmp_path / "talk.mkv", images, audio_streams=[audio]))
    get_button(page, "Find pauses").click()
    get_button(page, "Reject this pause").first.click()
    get_button(page, "Accept this pause").click()
    expect(page.locator("code")).to_contain_text("--remove 2.")
    assert page.locator("code").text_content().count("--remove") == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_sync_aligns_edited_motion_beats_with_music(studio_page, tmp_path):
    page, dance = studio_page, Dance(seed=1, duration_s=4.4, late_s=0.11, size=(384, 216))
    get_button(page, "Sync").click()
    upload_video(page, dance.write(tmp_path / "dance.mp4"))
    markers = page.locator(".motion .marker")
    markers.first.wait_for()
    marker_count = markers.count()
    markers.last.press("Delete")
    expect(markers).to_have_count(marker_count - 1)
    lane = page.locator(".marker-lane.motion")
    lane.dblclick(position={"x": lane.bounding_box()["width"] * 0.9, "y": 12})
    expect(markers.last).to_have_attribute("aria-label", "Motion beat at 0:03.96")
    drag_on_timeline(page, 0.9, 0.86, y_px=150)
    expect(markers.last).to_have_attribute("aria-label", "Motion beat at 0:03.78")
    expect(page.locator("code")).to_contain_text("--motion-beats")
    get_button(page, "Sync the dance").click()
    output = open_video(download_result(page, tmp_path))
    for beat_s, accent_s in zip(dance.beats[1:5], dance.accents[1:5], strict=True):
        (frame,) = output.iter_frames([round(30 * beat_s)])
        retimed_error, unretimed_error = (
            np.abs(frame.to_rgb() - dance.picture(time_s).astype(int)).mean()
            for time_s in (accent_s, beat_s)
        )
        assert retimed_error < unretimed_error


def test_clicking_dancer_sets_person_option(studio_page, tmp_path):
    page, dancers = studio_page, [Dance(seed=seed, size=(240, 270)) for seed in (1, 2)]
    images = [np.hstack([dancer.picture(index / 30) for dancer in dancers]) for index in range(75)]
    get_button(page, "Sync").click()
    upload_video(page, write_test_video(tmp_path / "duo.mp4", images))
    expect(page.locator(".status .warning")).to_contain_text("duo.mp4")
    get_button(page, "Follow person 2").click()
    expect(page.locator("code")).to_contain_text("--person 2")


def test_slots_builds_playable_page_from_demo_takes(studio_page):
    page = studio_page
    get_button(page, "Slots").click()
    get_button(page, "Try a demo").click()
    expect(page.locator(".takes li")).to_have_count(2)
    page.get_by_label("Frames in a bridge").fill("0")
    page.locator(".marker-lane.sections").dblclick()
    get_button(page, "Build the slot machine").click()
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open the slot machine").click()
    expect(popup.value.get_by_role("spinbutton")).to_have_count(2)
    get_button(popup.value, "Play").click()
    expect(popup.value.get_by_text("Section 2 ·")).to_be_visible()
