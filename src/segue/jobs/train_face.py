"""`segue train face`: train the networks that make a portrait speak, on talking-head videos."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from segue.core.errors import SegueError
from segue.core.extras import require_extra
from segue.core.files import PathLike, check_outputs
from segue.jobs import options as opt
from segue.jobs.call import JobCall, OutputPath
from segue.jobs.lifecycle import JobResult, define_job
from segue.jobs.parameters import Input, Option, Output
from segue.portrait.training.config import AudioEncoding, FaceModelConfig, GuideKind, ImageEncoding

if TYPE_CHECKING:
    from segue.reports.portrait import FaceTrainReport


def _resolve_output(call: JobCall, path: Path | None) -> list[OutputPath]:
    from segue.portrait.model import MODEL_FILES

    assert path is not None

    def check_model_files() -> None:
        files = [path / name for name in MODEL_FILES if path.is_dir()]
        if path.is_file():
            raise SegueError(f"{path} is a file. Name a directory to write the model to.")
        check_outputs(files, inputs=[], overwrite=call.get_value("overwrite"))

    return [OutputPath(path, check_model_files, is_directory=True, can_contain_report=True)]


@define_job
def train_face(
    videos: Annotated[
        PathLike, Input("Talking videos, in a subdirectory for each speaker.", "DIR")
    ],
    output: Annotated[
        PathLike, Output("The directory to write the model to.", "DIR", resolve=_resolve_output)
    ] = "face-model",
    *,
    voices: Annotated[
        PathLike | None, Input("More speech: NAME.wav, with its mouth shapes in NAME.npy.", "DIR")
    ] = None,
    guide: Annotated[
        str, Option("What the predictor gives the generator.", choices=get_args(GuideKind))
    ] = "heatmaps",
    pictures: Annotated[
        str, Option("The image encoder.", choices=get_args(ImageEncoding))
    ] = "convolution",
    sounds: Annotated[
        str, Option("The audio encoder.", choices=get_args(AudioEncoding))
    ] = "convolution",
    prosody: Annotated[bool, Option("Use pitch and energy.")] = True,
    adaptive: Annotated[bool, Option("Use adaptive normalization, or else concatenation.")] = True,
    steps: Annotated[
        opt.Steps, "Batches for the speech network; the generator gets half as many."
    ] = FaceModelConfig.steps,
    seed: opt.Seed = 0,
    hold_out: Annotated[
        str | Iterable[str], Option("Only validate on this speaker.", "SPEAKER", is_repeatable=True)
    ] = (),
    report: opt.ReportOutput = None,
    overwrite: opt.Overwrite = False,
) -> JobResult[FaceTrainReport]:
    """Train the networks that make a portrait speak. Run it again to resume after a stop.

    Example: segue train face speakers -o face-model
    """
    from segue.portrait.speech_features import FRAME_RATE_HZ
    from segue.portrait.training import utterances
    from segue.reports.portrait import FaceTrainReport

    require_extra("train", "Training")
    audio_set = utterances.read_audio_utterances(Path(voices)) if voices else []
    training_set, validation_set = utterances.split_by_speaker(
        utterances.read_video_utterances(Path(videos)),
        {hold_out} if isinstance(hold_out, str) else set(hold_out),
    )

    from segue.portrait.training.trainer import measure_lip_correlation, train_face_model

    config = FaceModelConfig(guide, pictures, sounds, prosody, adaptive, steps, seed)  # type: ignore[arg-type]
    parameter_count = train_face_model(Path(output), training_set, audio_set, config)
    result = FaceTrainReport(
        inputs=[str(path) for path in (videos, voices) if path],
        output=str(output),
        speakers=len({utterance.speaker for utterance in training_set}),
        minutes=sum(len(utterance.expressions) for utterance in training_set) / FRAME_RATE_HZ / 60,
        weights=parameter_count,
        held_out_correlation=measure_lip_correlation(Path(output), validation_set),
    )
    return JobResult(result)
