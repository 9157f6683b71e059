"""Running the demo's scenes, and writing their comparison videos and the page."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from segue.core.extras import is_extra_installed
from segue.core.progress import report_progress
from segue.demos.method_comparison import compare_fill_methods, write_filmstrips
from segue.demos.scenes import OCCLUDED_SPAN_S, SAMPLE_INPUTS, SCENES, TRAINING_TAKE, Scene
from segue.jobs.call import JobCall
from segue.jobs.command_line import parse_command
from segue.jobs.registry import JOB_MODULES
from segue.media.frame import Frame, Size
from segue.media.image import read_image
from segue.media.video import open_video
from segue.rendering.comparison import read_hard_cut_frames, write_comparison
from segue.reports.bridge_previews import encode_poster_uri
from segue.reports.demo import DemoReport
from segue.reports.models import BridgeReport, Report
from segue.reports.writers import write_page


@dataclass(frozen=True)
class _SceneResult:
    scene: Scene
    report: Report
    size: Size
    poster_uri: str


def list_demo_files(directory: Path) -> list[Path]:
    """Return the files that `write_demo` would create or replace in `directory`."""
    input_names, scenes = _select_content()
    paths = [directory / name for name in ("index.html", *input_names)]
    for scene in scenes:
        outputs = [out for call in _build_calls(scene, directory) for out in call.list_outputs()]
        paths += [output.path for output in outputs if not output.is_directory]
        paths += [directory / name for name in (scene.comparison, scene.filmstrips) if name]
        if scene.link and (directory / scene.link[0]).exists():
            paths.append(directory / scene.link[0])
    return paths


def write_demo(directory: Path) -> DemoReport:
    """Write the inputs, every scene's outputs and `index.html`, replacing any that exist."""
    input_names, scenes = _select_content()
    for name in input_names:
        SAMPLE_INPUTS[name].write(directory / name)
    results = [_run_scene(s, directory) for s in report_progress(scenes, "Jobs", total=len(scenes))]
    page = directory / "index.html"
    write_page(page, "demo.html", results=results)
    return DemoReport(inputs=[], output=str(page), jobs=[result.report for result in results])


def _select_content() -> tuple[list[str], list[Scene]]:
    """Return the input names and the scenes, without those that need a missing `train` extra."""
    can_train = is_extra_installed("train")
    input_names = [name for name in SAMPLE_INPUTS if can_train or name != TRAINING_TAKE]
    return input_names, [scene for scene in SCENES if can_train or scene.name != "learn"]


def _build_calls(scene: Scene, directory: Path) -> list[JobCall]:
    """Parse the scene's commands, with their paths moved into `directory`."""
    calls = []
    for index, command in enumerate(scene.commands):
        report_argv = ["--report", f"{scene.name}.html"] if index == 0 else []
        call = parse_command([*command.split(), *report_argv, "--overwrite"], JOB_MODULES)
        paths = {
            p.name: [directory / v for v in value] if p.is_list else directory / value
            for p in call.parameters
            if p.option.role and (value := call.get_value(p.name))
        }
        calls.append(call.with_arguments(**paths))
    return calls


def _run_scene(scene: Scene, directory: Path) -> _SceneResult:
    calls = _build_calls(scene, directory)
    report, *_ = [call.run() for call in calls]
    if scene.filmstrips:
        video, performer = calls[-1].get_value("video"), calls[-1].get_value("performer")
        _, rows = compare_fill_methods(video, performer, [OCCLUDED_SPAN_S])
        write_filmstrips(directory / scene.filmstrips, rows)
    before: Iterable[Frame]
    if scene.before and scene.before.endswith(".png"):
        before = repeat(Frame.from_rgb(read_image(directory / scene.before)))
    elif scene.before:
        before = open_video(directory / scene.before).iter_frames()
    else:
        assert isinstance(report, BridgeReport)
        before = read_hard_cut_frames(report.pieces)
    comparison = directory / scene.comparison
    write_comparison(comparison, before, open_video(directory / f"{scene.name}.mp4"))
    (poster,) = open_video(comparison).iter_frames([0])
    return _SceneResult(scene, report, poster.format.size, encode_poster_uri(poster.to_rgb()))
