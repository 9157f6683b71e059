"""`segue train beats`: label dances from their music, and train the motion-beat network on them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from segue.core.extras import require_extra
from segue.core.files import PathLike, write_atomically
from segue.jobs import options as opt
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option, Output

if TYPE_CHECKING:
    from segue.reports.dance import TrainReport


@define_job
def train_beats(
    dances: Annotated[
        PathLike,
        Input("A directory of videos with their music, of .npz motions, or of AIST++.", "DIR"),
    ],
    output: Annotated[PathLike, Output("The .onnx model to write.", suffixes=(".onnx",))],
    *,
    music: Annotated[
        PathLike | None, Input("Audio files named as the videos, or as AIST's songs.", "DIR")
    ] = None,
    labels: Annotated[
        str,
        Option(
            "Label stops near the music's beats; stops near its onsets; or its beats alone.",
            choices=("beats", "onsets", "music"),
        ),
    ] = "beats",
    preset: opt.Preset = "small",
    steps: opt.Steps = 3000,
    seed: opt.Seed = 0,
    hold_out: Annotated[
        str | Iterable[str], Option("Only validate on this dancer.", "DANCER", is_repeatable=True)
    ] = (),
    report: opt.ReportOutput = None,
    overwrite: opt.Overwrite = False,
) -> JobResult[TrainReport]:
    """Train the network that finds a dancer's beats. Run it again to resume after a stop.

    Example: segue train beats dances -o beats.onnx
    """
    require_extra("train", "Training")
    from segue.dance.detector import BeatDetector
    from segue.dance.motion import MOTION_RATE_HZ
    from segue.dance.training.config import PRESETS
    from segue.dance.training.dataset import load_splits
    from segue.dance.training.export import evaluate_detector, export_network
    from segue.dance.training.trainer import train_network
    from segue.reports.dance import BeatScoreEntry, TrainReport

    dancers = {hold_out} if isinstance(hold_out, str) else set(hold_out)
    training, validation, skip_count = load_splits(
        Path(dances), Path(music) if music else None, rule=labels, validation_dancers=dancers
    )
    config, checkpoint = PRESETS[preset], Path(output).with_suffix(".checkpoint.npz")
    network = train_network(training, config, steps=steps, seed=seed, checkpoint=checkpoint)
    with write_atomically(output) as path:
        threshold, scores = export_network(network, training, path, rate_hz=config.rate_hz)
    checkpoint.unlink(missing_ok=True)
    held_out = evaluate_detector(BeatDetector(Path(output)), validation) if validation else None
    result = TrainReport(
        inputs=[str(dances)],
        output=str(output),
        warnings=[f"{skip_count} of the dances had too few beats to use."] if skip_count else [],
        dances=len(training),
        minutes=sum(len(dance.motion) for dance in training) / MOTION_RATE_HZ / 60,
        labels=sum(len(dance.beats_s) for dance in training),
        weights=sum(parameter.numel() for parameter in network.parameters()),
        threshold=threshold,
        training=BeatScoreEntry(**scores._asdict()),
        held_out=BeatScoreEntry(**held_out._asdict()) if held_out else None,
    )
    return JobResult(result)
