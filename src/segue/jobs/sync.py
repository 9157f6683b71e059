"""`segue sync`: retime a dance so that its accents align with the music."""

from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import TimeLike, parse_time
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option
from segue.media.codecs import DEFAULT_CRF

if TYPE_CHECKING:
    from segue.reports.dance import SyncReport


@define_job
def sync(
    video: opt.DanceInput,
    output: Annotated[
        opt.OptionalVideoOutput, "The video to write. Keypoint files get only a report."
    ] = None,
    *,
    music: Annotated[
        PathLike | None, Input("An audio or video file to dance to instead.", panel="Music")
    ] = None,
    style: Annotated[
        str,
        Option(
            "Change speed smoothly, within 0.5-2x; or rush, then slow into each beat.",
            choices=("natural", "punch"),
        ),
    ] = "natural",
    strength: Annotated[
        float | None, Option("The strength of --style punch (1).", bounds=(0, 1))
    ] = None,
    match: Annotated[
        str,
        Option(
            "accents: align each motion beat. drift: only correct rushing and dragging. "
            "auto: drift if the dance follows this music. greedy: the M2Beats paper's rule.",
            "METHOD",
            choices=("auto", "accents", "drift", "greedy"),
        ),
    ] = "auto",
    beats: Annotated[
        PathLike | None, Input("The music's beats: times, Audacity labels or CSV.", panel="Music")
    ] = None,
    motion_beats: Annotated[
        PathLike | None, Input("The dance's beats, as segue beats writes them.", panel="Dance")
    ] = None,
    bpm: Annotated[
        float | None,
        Option(
            "The approximate tempo; with no music, the tempo to dance at.",
            bounds=(30, 300),
            panel="Music",
        ),
    ] = None,
    music_start: Annotated[
        TimeLike, Option("Start this far into the music.", syntax="time", panel="Music")
    ] = 0,
    offset: Annotated[
        float, Option("Place accents this long after the beat.", "SECONDS", bounds=(-1, 1))
    ] = 0.0,
    span: opt.DanceSpan = None,
    person: opt.Dancer = None,
    fps: Annotated[
        float | None,
        Option(
            "The frame rate of the output, and of keypoints without timestamps. By default "
            "the source's, or 60 for slow motion.",
            bounds=(5, 240),
            panel="Output",
        ),
    ] = None,
    model: opt.BeatModelInput = None,
    audio_track: Annotated[
        opt.AudioTrack, "The music's audio track, from 1, if not the default."
    ] = None,
    report: opt.ReportOutput = None,
    otio: opt.TimelineOutput = None,
    crf: opt.Crf = DEFAULT_CRF,
    overwrite: opt.Overwrite = False,
) -> JobResult[SyncReport]:
    """Retime a dance so that it hits its own music, or another song.

    Its duration stays the same. An --otio timeline has a marker on each beat.

    Example: segue sync dance.mp4 --music song.mp3 -o synced.mp4
    """
    from segue.dance.music import load_music
    from segue.dance.planner import plan_sync
    from segue.dance.retiming import RetimeOptions
    from segue.dance.source import DanceSource
    from segue.jobs.outputs import Outputs
    from segue.reports.dance import SyncReport

    options, start = RetimeOptions(style, match, strength, offset), parse_time(music_start)
    if motion_beats is not None and match == "drift":
        raise SegueError("--match drift does not use --motion-beats. Leave out one of them.")
    _check_outputs(video, output, otio)
    dance = DanceSource(video, span=span, person=person, model=model, fps=fps)
    if dance.video is not None:
        dance.video.check_decodable(dance.frame_indices)
    song = load_music(
        dance, music=music, beats=beats, bpm=bpm, music_start=start, audio_track=audio_track
    )
    plan = plan_sync(dance, song, options, motion_beats=motion_beats, fps=fps)
    inputs = [str(path) for path in (video, music, beats, motion_beats, model) if path is not None]
    if output is None:
        return JobResult(SyncReport.from_plan(plan, inputs))
    outputs, markers_s = Outputs(output, otio, crf), plan.audible_beats_s.tolist()
    warnings = outputs.write_plan(plan.build_render_plan(), beats_s=markers_s)
    return JobResult(SyncReport.from_plan(plan, inputs, str(output), warnings))


def _check_outputs(video: PathLike, output: PathLike | None, otio: PathLike | None) -> None:
    """Require `output` for a video, and reject `output` and `otio` for a keypoint file."""
    from segue.body.files import is_keypoint_file

    if not is_keypoint_file(video):
        if output is None:
            raise SegueError("There is no name for the retimed video. Give one with -o.")
    elif output is not None or otio is not None:
        raise SegueError(
            f"{video} is not a video but keypoints, so there is no video to retime. Give the "
            "video, or ask only for --report."
        )
