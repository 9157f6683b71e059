"""Latency of the studio and dropped frames of the slots player, in Chromium.

python -m benchmarks.speed.pages
"""

import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

import segue
from benchmarks.common import WORK_DIRECTORY, find_clip, format_table
from benchmarks.speed.timing import SEGUE_COMMAND, time_segue
from segue.synthetic import MarimbaTake

CLIP_NAME = "remotion_take3"
SPANS_S = [(1.2, 2.0), (2.5, 4.0), (4.6, 5.2), (3.0, 5.5), (5.8, 6.6)]
TAKE_COUNT, SHUFFLE_COUNT, BAR_S = 11, 50, 2.4
# Playwright's own waits poll only twice a second.
WAIT_FOR_PREVIEW_JS = """async () => {
    while (!(document.querySelector(".edit-point-preview video")?.readyState > 1)) {
        await new Promise((resolve) => setTimeout(resolve, 20));
    }
}"""
COUNT_FRAMES_JS = """() => {
    window.frameCount = 0;
    const countFrame = () => { frameCount++; video.requestVideoFrameCallback(countFrame); };
    video.requestVideoFrameCallback(countFrame);
    window.stallCount = 0;
    video.addEventListener("waiting", () => stallCount++);
}"""


@contextmanager
def run_studio():
    """Start the studio in an empty workspace, and yield its URL."""
    with tempfile.TemporaryDirectory() as directory:
        command = [*SEGUE_COMMAND, "studio", "--port", "0", "--no-browser", "--folder", directory]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield re.search(r"http://\S+/", process.stdout.readline())[0]
            finally:
                process.send_signal(signal.SIGINT)


def measure_preview_latencies(page):
    """Yield the seconds from the end of each span's drag until its preview can play."""
    box = page.locator(".lanes").bounding_box()
    duration_s = page.evaluate("document.querySelector('video').duration")
    for span in SPANS_S:
        page.keyboard.press("Control+z")
        page.locator(".edit-point-preview.idle").wait_for()
        for mouse_action, time_s in zip((page.mouse.down, page.mouse.up), span, strict=True):
            page.mouse.move(box["x"] + box["width"] * time_s / duration_s, box["y"] + 100, steps=2)
            mouse_action()
        start_s = time.perf_counter()
        page.evaluate(WAIT_FOR_PREVIEW_JS)
        yield time.perf_counter() - start_s


def measure_studio(page):
    """Yield table rows for previews, and for one cut in the studio, the CLI and Python."""
    clip = find_clip(CLIP_NAME)
    with run_studio() as url:
        page.goto(url)
        with page.expect_response(
            lambda reply: reply.url.endswith("/preview-proxy") and reply.status == 200
        ):
            page.locator("input[type=file]").set_input_files(clip)
        latencies = list(measure_preview_latencies(page))
        yield "Bridge preview, median of 5", np.median(latencies)
        yield "Bridge preview, slowest", max(latencies)
        start_s = time.perf_counter()
        page.get_by_role("button", name="Cut the video").click()
        page.get_by_role("link", name="Download").wait_for()
        yield "The whole cut, in the studio", time.perf_counter() - start_s
    span = "{}-{}".format(*SPANS_S[-1])
    yield (
        "The same by command",
        time_segue("cut", clip, "--remove", span, "-o", "out.mp4").elapsed_s,
    )
    start_s = time.perf_counter()
    segue.cut(clip, WORK_DIRECTORY / "cut.mp4", remove=span, overwrite=True)
    yield "The same from Python", time.perf_counter() - start_s


def measure_slots(page):
    """Yield table rows for building the slots player, and for its playback."""
    takes = [WORK_DIRECTORY / f"slot-{seed}.mp4" for seed in range(TAKE_COUNT)]
    for seed, path in enumerate(takes):
        if not path.exists():
            MarimbaTake(seed=seed, melody=1, duration_s=2 * BAR_S, size=(480, 480)).write(path)
    output_directory, bridge_count = WORK_DIRECTORY / "machine", TAKE_COUNT * (TAKE_COUNT - 1)
    usage = time_segue("slots", *takes, "--at", BAR_S, "-o", output_directory, "--overwrite")
    yield f"slots, {TAKE_COUNT} takes at 480x480, {bridge_count} bridges, s", usage.elapsed_s
    page.goto((output_directory / "index.html").as_uri())
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("video.currentTime > 0.3")
    page.evaluate(COUNT_FRAMES_JS)
    for index in range(SHUFFLE_COUNT):
        page.get_by_role("button", name="Shuffle the takes").dispatch_event("click")
        page.wait_for_function(f"video.currentTime > {(index + 1.1) * BAR_S}", polling=100)
    dropped_count, stall_count, frame_count = page.evaluate(
        "[video.getVideoPlaybackQuality().droppedVideoFrames, stallCount, frameCount]"
    )
    yield f"Frames dropped over {SHUFFLE_COUNT} shuffles, of {frame_count} displayed", dropped_count
    yield "Stalls", stall_count


def main():
    WORK_DIRECTORY.mkdir(exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(120_000)
        header = ["Studio, on a 1080p video", "Seconds"]
        print(format_table(header, measure_studio(page), decimals=1), "\n", flush=True)
        print(format_table(["Slot machine", ""], measure_slots(page), decimals=0))


if __name__ == "__main__":
    main()
