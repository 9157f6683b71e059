"""Killed processes, concurrent jobs, full disks, and inputs that reference other resources."""

import os
import resource
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import segue
from segue.core.cache import list_cache_entries, load_or_compute
from segue.core.progress import listening
from tests.cli.subprocesses import start_cli
from tests.media.fixtures import (
    AudioFixture,
    create_noise,
    create_numbered_images,
    read_frame_indices,
    write_test_video,
)

JOIN_COMMAND = "join a.mov a.mov --frames 0 -o b.mp4"
WAIT_WHILE_RENDERING = """
from segue.core.progress import listening
context = listening(lambda stage, done, _: done == 55 and (print(flush=True), input()))
context.__enter__()
"""
JOBS = {
    "join": lambda source: segue.join("a.mov", source, output="out.mp4"),
    "cut": lambda source: segue.cut(source, "out.mp4", remove="0-0.1"),
    "fill": lambda source: segue.fill(source, "out.mp4", span="0.1-0.2"),
    "track": lambda source: segue.track(source, "out.npz"),
    "beats": lambda source: segue.beats(source, "out.txt"),
    "sync": lambda source: segue.sync(source, "out.mp4", bpm=100),
    "music": lambda source: segue.sync("a.mov", "out.mp4", music=source),
}


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_test_video(
        tmp_path / "a.mov",
        create_numbered_images(40),
        audio_streams=[AudioFixture(create_noise(4 / 3))],
    )
    return tmp_path


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_killed_job_leaves_no_output_and_the_next_job_cleans_up(directory):
    with start_cli(JOIN_COMMAND, setup_code=WAIT_WHILE_RENDERING) as process:
        process.stdout.readline()
        process.kill()
    (stale_name, _) = list_names(directory)
    assert stale_name.startswith(".segue-")
    segue.cut("a.mov", "b.mp4", remove="0-1")
    assert list_names(directory) == ["a.mov", "b.mp4"]


def test_first_job_to_finish_keeps_a_contended_output_path(directory):
    with start_cli(JOIN_COMMAND, setup_code=WAIT_WHILE_RENDERING) as paused:
        paused.stdout.readline()
        segue.cut("a.mov", "b.mp4", remove="0.1-1.4")
        assert len(list_names(directory)) == 3  # The paused job's directory is not stale.
        _, errors = paused.communicate("\n")
    assert (paused.returncode, errors.count("\n")) == (2, 1)
    assert "Another process has created b.mp4" in errors
    assert (list_names(directory), read_frame_indices("b.mp4")) == (["a.mov", "b.mp4"], [0, 1, 2])


@pytest.mark.parametrize(
    ("job", "stage"),
    [
        (lambda: segue.track("a.mov", "concurrent.json"), "Tracking"),
        (lambda: segue.cut("a.mov", "b.mp4", remove="0-1", report="concurrent.json"), "Rendering"),
    ],
)
def test_job_preserves_an_output_path_created_while_it_runs(directory, monkeypatch, job, stage):
    monkeypatch.setenv("SEGUE_CACHE_DIR", str(directory / "cache"))
    concurrent_path = directory / "concurrent.json"
    with (
        listening(
            lambda current_stage, *_: (
                current_stage == stage and concurrent_path.write_text("concurrent")
            )
        ),
        pytest.raises(segue.SegueError, match="exists"),
    ):
        job()
    assert concurrent_path.read_text() == "concurrent"


@contextmanager
def limit_file_size(size_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["b.mp4", "b.mov", "b.mkv", "b.webm"])
def test_disk_full_at_any_offset_preserves_the_old_file(directory, name):
    segue.cut("a.mov", name, remove="0-1")
    old_content = (directory / name).read_bytes()
    for size_bytes in (
        0,
        100,
        len(old_content) // 2,
        len(old_content) - 200,
        len(old_content) - 10,
    ):
        with (
            pytest.raises(segue.SegueError, match="could not be written"),
            limit_file_size(size_bytes),
        ):
            segue.cut("a.mov", name, remove="0-1", overwrite=True)
        assert (list_names(directory), (directory / name).read_bytes()) == (
            ["a.mov", name],
            old_content,
        )


def test_cache_ignores_a_full_disk(directory, monkeypatch):
    monkeypatch.setenv("SEGUE_CACHE_DIR", str(directory / "cache"))
    with limit_file_size(100):
        arrays = load_or_compute(directory / "a.mov", "ones", lambda: {"ones": np.ones(1000)})
    assert (arrays["ones"].sum(), list_cache_entries(), list_names(directory / "cache")) == (
        1000,
        {},
        [],
    )


@pytest.fixture
def canary_address(directory):
    """Create a FIFO with a video suffix and a loopback listener. Fail if either is opened."""
    opened, pipe = [], directory / "secret.ts"
    os.mkfifo(pipe)
    server = socket.create_server(("127.0.0.1", 0))
    address = server.getsockname()

    def watch_pipe():
        pipe.open("wb").close()
        opened.append("file")

    def watch_server():
        server.accept()[0].close()
        server.close()
        opened.append("network")

    watchers = [threading.Thread(target=watch, daemon=True) for watch in (watch_pipe, watch_server)]
    for watcher in watchers:
        watcher.start()
    yield f"127.0.0.1:{address[1]}"
    assert opened == []
    pipe.read_bytes()
    socket.create_connection(address).close()
    for watcher in watchers:
        watcher.join()
    assert sorted(opened) == ["file", "network"]


@pytest.mark.parametrize("job", JOBS)
def test_playlists_and_urls_are_rejected_without_being_followed(directory, canary_address, job):
    url = f"http://{canary_address}/secret.ts"
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    dash = '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011">'
    dash += "<Period><AdaptationSet mimeType='video/mp4'><Representation><BaseURL>{}</BaseURL>"
    dash += "</Representation></AdaptationSet></Period></MPD>"
    playlists = {".m3u8": hls, ".ffconcat": "ffconcat version 1.0\nfile {}\n", ".mpd": dash}
    for target in ("secret.ts", url):
        for suffix, text in playlists.items():
            for name, message in ((f"list{suffix}", "is a playlist"), ("list.mp4", "not a video")):
                (directory / name).write_text(text.format(target))
                with pytest.raises(segue.SegueError, match=message):
                    JOBS[job](name)
    for input_url in (url, f"tcp://{canary_address}", f"rtsp://{canary_address}/a"):
        with pytest.raises(segue.SegueError, match="is a URL"):
            JOBS[job](input_url)
    for name in ("concat:secret.ts|a.mov", "file:secret.ts", f"async:{url}", "secret.ts"):
        with pytest.raises(segue.SegueError, match="no file"):
            JOBS[job](name)
    assert not list(directory.glob("out*"))


def test_file_name_with_a_protocol_prefix_is_read_as_a_file(directory, canary_address):
    (directory / "a.mov").rename("concat:secret.ts")
    assert segue.cut("concat:secret.ts", "out.mp4", remove="0-1").frames == 10


def test_timeline_media_references_are_not_opened(directory, canary_address):
    segue.cut("a.mov", "first.mp4", remove="0-1", otio="edit.otio")
    text, source_uri = (directory / "edit.otio").read_text(), (directory / "a.mov").as_uri()
    for index, target in enumerate(
        [f"http://{canary_address}/a.mov", (directory / "secret.ts").as_uri()]
    ):
        (directory / "edit.otio").write_text(text.replace(source_uri, target))
        report = segue.cut("a.mov", f"{index}.mp4", edits="edit.otio", source_name=target)
        assert report.frames == 10
