"""The options that several jobs share. An option of one job is declared in its signature."""

from collections.abc import Iterable
from math import inf
from pathlib import Path
from typing import Annotated

from segue.core.files import PathLike
from segue.core.times import SpanLike
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.parameters import Input, Option, Output
from segue.media.codecs import get_container_profile


def resolve_video(call: JobCall, path: Path | None) -> list[OutputPath]:
    """Return a video output, whose suffix must name a supported container."""
    return [] if path is None else [OutputPath(path, lambda: get_container_profile(path))]


def _resolve_timeline(call: JobCall, path: Path | None) -> list[OutputPath]:
    if path is None or call.get_value("dry_run"):
        return []
    from segue.interchange.otio_export import check_timeline_output, get_clip_directory

    def check_clip_directory() -> None:
        other_paths = [*call.list_inputs(), call.get_value("output"), call.get_value("report")]
        check_timeline_output(path, other_paths=other_paths, overwrite=call.get_value("overwrite"))

    clip_directory = OutputPath(get_clip_directory(path), check_clip_directory, is_directory=True)
    return [OutputPath(path), clip_directory]


_VIDEO_OUTPUT = Output("The video to write: .mp4, .mov, .mkv or .webm.", resolve=resolve_video)

type Takes = Annotated[
    PathLike | Iterable[PathLike],
    Input("Videos. take.mp4@12-40.5 trims one.", "TAKE...", syntax="take"),
]
type VideoInput = Annotated[PathLike, Input("The video to edit.", "VIDEO")]
type VideoOutput = Annotated[PathLike, _VIDEO_OUTPUT]
type OptionalVideoOutput = Annotated[PathLike | None, _VIDEO_OUTPUT]
type ReportOutput = Annotated[
    PathLike | None, Output("Also write a report: .json or .html.", suffixes=(".json", ".html"))
]
type TimelineOutput = Annotated[
    PathLike | None,
    Output("Also write an .otio timeline for an editor.", resolve=_resolve_timeline),
]
type Crf = Annotated[int, Option("Video quality; lower is better.", bounds=(0, 51), panel="Output")]
type Overwrite = Annotated[bool, Option("Replace outputs that exist.", panel="Output")]

type AudioTrack = Annotated[
    int | None, Option("The audio track to analyze, from 1, if not the default.", bounds=(1, inf))
]
type Person = Annotated[
    int | None,
    Option("The person to use, counted from the left. By default, the main one.", bounds=(1, inf)),
]
type PerformerInput = Annotated[PathLike | None, Input("A performer from segue learn.")]

type BridgeFrames = Annotated[
    int | None,
    Option(
        "Frames in a bridge; 0 makes hard cuts. By default, as the poses need.", bounds=(0, 240)
    ),
]
type Slack = Annotated[
    float,
    Option(
        "Let each cut shift this far, within silence or by whole beats.", "SECONDS", bounds=(0, 10)
    ),
]
type MixInput = Annotated[PathLike | None, Input("A finished mix, to replace the camera's audio.")]
type ReuseRemoved = Annotated[
    bool, Option("Let bridges show frames that were removed or trimmed. They may look smoother.")
]

type DanceInput = Annotated[PathLike, Input("The dance: a video, or a keypoint file.", "VIDEO")]
type DanceSpan = Annotated[
    SpanLike | None,
    Option("Use only this part of the dance.", "START-END", syntax="span", panel="Dance"),
]
type Dancer = Annotated[Person, "Use one dancer, counted from the left. By default, everyone."]
type BeatModelInput = Annotated[
    PathLike | None, Input("A model from segue train beats.", panel="Dance")
]

type Seed = Annotated[
    int, Option("The seed of the weights and the examples.", bounds=(0, 2**32 - 1))
]
type Steps = Annotated[int, Option("The number of training batches.", bounds=(1, inf))]
type Preset = Annotated[
    str, Option("The network size. The paper's needs a GPU.", choices=("small", "paper"))
]
