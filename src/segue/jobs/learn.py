"""`segue learn`: learn one person's motion from their audio, to guide bridges."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.errors import SegueError
from segue.core.extras import require_extra
from segue.core.files import PathLike
from segue.core.limits import MAX_TAKES, check_limit
from segue.core.takes import flatten_takes, parse_take
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Option, Output

if TYPE_CHECKING:
    from segue.reports.performer import LearnReport


@define_job
def learn(
    *takes: Annotated[
        opt.Takes, "One person, from one camera position. take.mp4@12-40.5 trims one."
    ],
    output: Annotated[
        PathLike,
        Output(
            "The .performer to write. It holds the takes' frames, but not their audio.",
            suffixes=(".performer",),
        ),
    ],
    minutes: Annotated[
        float,
        Option(
            "The time budget on two cores, tracking included.",
            bounds=(0, 1440),
            is_minimum_exclusive=True,
        ),
    ] = 10,
    person: opt.Person = None,
    preset: opt.Preset = "small",
    seed: opt.Seed = 0,
    audio_track: opt.AudioTrack = None,
    report: opt.ReportOutput = None,
    overwrite: opt.Overwrite = False,
) -> JobResult[LearnReport]:
    """Learn how one person moves to their audio. Run it again to resume after a stop.

    Example: segue learn take1.mp4 take2.mp4 -o ana.performer, then add --performer ana.performer
    """
    sources = [parse_take(take) for take in flatten_takes(takes)]
    if not sources:
        raise SegueError("There is nothing to learn from. Give one take or more.")
    check_limit(len(sources), MAX_TAKES, "The number of takes", "Leave some out.")
    require_extra("train", "Training")
    from segue.performer.training.pipeline import learn_performer, open_takes
    from segue.reports import performer as reports

    opened = open_takes(sources, audio_track)
    result = learn_performer(opened, Path(output), minutes, person=person, preset=preset, seed=seed)
    entries = {
        name: reports.ValidationEntry(error=error, shuffled=shuffled_error, weight=weight)
        for name, (error, shuffled_error, weight) in result.scores.items()
    }
    learn_report = reports.LearnReport(
        inputs=[str(path) for path, _ in sources],
        output=str(output),
        warnings=result.warnings,
        footage_s=result.library_duration_s,
        checks=reports.ValidationEntries(stones=entries.pop("retrieval", None), **entries),
        sound_predicts=bool(result.weights.body or result.weights.mouth),
        curves={name: reports.downsample_curve(curve) for name, curve in result.curves.items()},
    )
    return JobResult(learn_report)
