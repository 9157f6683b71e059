"""A workspace in the format of release 7c3da20 is read completely, by the server and the page.

The JSON here has the keys and values that its server and page write. Do not update it.
"""

import json
import shlex
from contextlib import closing

import pytest
from playwright.sync_api import expect

from segue.studio.assets import AssetStore
from segue.studio.workspace import Workspace
from segue.synthetic import Dance, Portrait, Voice
from tests.media.fixtures import AudioFixture, create_numbered_images, create_tone, write_test_video

TAKE, DANCE, PORTRAIT, SPEECH, PERFORMER, JOINED, FAILED, INTERRUPTED = (
    f"0000000{digit}" for digit in range(8)
)
NO_STREAMS = {
    "duration": 0.0,
    "rate": 0.0,
    "width": 0,
    "height": 0,
    "has_sound": False,
    "plays": False,
}
VIDEO = {
    "kind": "video",
    "duration": 4.0,
    "rate": 30.0,
    "width": 384,
    "height": 216,
    "has_sound": True,
    "plays": True,
}
RUN = {
    "job": "join",
    "command": "segue join a.mp4 b.mp4 -o take-joined.mp4 --otio take-joined.otio",
    "state": "done",
    "message": "Wrote take-joined.mp4: 4.00 s, 0 bridges, 1 plain cut.",
    "warnings": ["The takes differ in size."],
    "timeline": "take-joined.otio",
}
RECORDS = {
    asset_id: {
        "format": 1,
        "id": asset_id,
        "name": name,
        "added": 1799420059.5 + int(asset_id),
        "facts": facts,
        "run": run,
        "is_demo": asset_id == DANCE,
    }
    for asset_id, name, facts, run in [
        (TAKE, "take.mp4", VIDEO, None),
        (DANCE, "dance.mp4", VIDEO, None),
        (PORTRAIT, "me.png", {"kind": "picture", **NO_STREAMS, "width": 64, "height": 64}, None),
        (SPEECH, "me.wav", {"kind": "sound", **NO_STREAMS, "has_sound": True}, None),
        (PERFORMER, "me.performer", {"kind": "performer", **NO_STREAMS}, None),
        (JOINED, "take-joined.mp4", VIDEO, RUN),
        (FAILED, "failed.mp4", None, RUN | {"state": "failed", "message": "The span is empty."}),
        (INTERRUPTED, "interrupted.mp4", None, RUN | {"state": "running", "message": ""}),
    ]
}
DRAFTS = {
    "place": {"job": "join", "result": JOINED},
    "cut": {"file": TAKE},
    f"cut-{TAKE}": {
        "spans": [[1, 1.5]],
        "pauses": [[2, 2.5]],
        "shortest": 0.4,
        "slack": 0.5,
        "frames": 0,
        "suffix": ".mkv",
        "timeline": True,
    },
    "fill": {"file": TAKE},
    f"fill-{TAKE}": {"spans": [[1, 1.1]], "pauses": [], "shortest": 0.6, "audio": SPEECH},
    "join": {
        "takes": [{"file": TAKE}, {"file": DANCE, "span": [0.7, 3]}],
        "current": 1,
        "overlap": True,
        "frames": 0,
    },
    "sync": {"file": DANCE},
    f"sync-{DANCE}": {
        "music": TAKE,
        "music_start": 0.5,
        "style": "punch",
        "bpm": 120,
        "person": 1,
        "beats": [1, 1.5, 2, 2.5],
        "motion_beats": [0.4, 0.9, 1.5],
    },
    "slots": {"takes": [{"file": TAKE}, {"file": DANCE}], "at": [2], "in_step": True},
    "learn": {"takes": [{"file": TAKE}], "minutes": 3, "person": 2},
    "animate": {"portrait": PORTRAIT, "speech": SPEECH, "performer": PERFORMER, "still": True},
}
EXPECTED_COMMANDS = {
    "Fill": "fill take.mp4 -o take-filled.mp4 --span 1-1.1 --audio me.wav",
    "Slots": "slots take.mp4 dance.mp4 -o take-slots --at 2 --in-step",
    "Learn": "learn take.mp4 -o take.performer --minutes 3 --person 2",
    "Animate": "animate me.png me.wav -o me-talking.mp4 --performer me.performer --still",
    "Join": "join take.mp4 dance.mp4@0.7-3 -o take-joined.mp4 --overlap --frames 0",
    "Cut": "cut take.mp4 -o take-cut.mkv --remove 1-1.5 --slack 0.5 --frames 0 "
    "--otio take-cut.otio",
    # Beat files are named by the hash of their times.
    "Sync": "sync dance.mp4 -o dance-synced.mp4 --music take.mp4 --style punch "
    "--beats 9cde8147f7.txt --motion-beats 7be70ab8fa.txt --bpm 120 --music-start 0.5 --person 1",
}


@pytest.fixture
def workspace_directory(tmp_path):
    directory = tmp_path / "workspace"
    for name in ("files", "records", "drafts", "beats", "previews"):
        (directory / name).mkdir(parents=True)
    (directory / "studio.lock").touch()
    paths = {}
    for asset_id, record in RECORDS.items():
        (directory / "records" / f"{asset_id}.json").write_text(json.dumps(record, indent=2))
        paths[asset_id] = directory / "files" / asset_id / record["name"]
        paths[asset_id].parent.mkdir()
    for key, draft in DRAFTS.items():
        (directory / "drafts" / f"{key}.json").write_text(json.dumps({"format": 1, "draft": draft}))
    audio_streams = [AudioFixture(create_tone(4))]
    write_test_video(paths[TAKE], create_numbered_images(120), audio_streams=audio_streams)
    paths[TAKE].copy(paths[JOINED])
    paths[JOINED].with_suffix(".otio").write_text("{}")
    Dance(duration_s=4, size=(384, 216)).write(paths[DANCE])
    Portrait(64).write(paths[PORTRAIT])
    Voice("ama").write(paths[SPEECH])
    paths[PERFORMER].write_text("Only its record is read.")
    return directory


def test_records_round_trip_with_released_keys(workspace_directory):
    with closing(Workspace(workspace_directory)) as workspace:
        store = AssetStore(workspace)
        assert workspace.read_drafts() == DRAFTS
        assert [asset.id for asset in store.list_assets()] == [*RECORDS]
        assert store.get_asset(INTERRUPTED).run.state == "failed"
        for asset in store.list_assets()[:-1]:
            path = workspace.record_directory / f"{asset.id}.json"
            path.unlink()
            store.save_asset(asset)
            assert json.loads(path.read_text()) == RECORDS[asset.id]


def test_page_restores_results_and_every_draft(studio_page, client):
    page = studio_page
    expect(page.locator("#asset-list b")).to_have_count(len(RECORDS))
    expect(page.get_by_title("take.mp4", exact=True)).to_contain_text("0:04.0 · 384\u00d7216")
    expect(page.locator(".side-panel")).to_contain_text(RUN["message"] + RUN["warnings"][0])
    timeline_url = page.get_by_role("link", name="Download the timeline").get_attribute("href")
    assert client.get(timeline_url).json() == {}
    page.get_by_title("failed.mp4", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("The span is empty.")

    for job, expected_command in EXPECTED_COMMANDS.items():
        page.get_by_role("button", name=job, exact=True).click()
        expect(page.locator("code")).to_contain_text(f"segue {job.lower()} ")
        argv = shlex.split(page.locator("code").text_content())[1:]
        assert " ".join(argument.rpartition("/")[2] for argument in argv) == expected_command
        if job == "Join":
            expect(page.locator(".takes [aria-pressed=true].asset")).to_contain_text("dance.mp4")
        if job == "Cut":
            expect(page.get_by_label("Over (s)")).to_have_value("0.4")
            expect(page.locator(".span.proposed")).to_have_count(1)
    expect(page.locator(".motion .marker")).to_have_count(3)
    expect(page.locator(".music .marker")).to_have_count(4)
