"""Learning a performer from takes: select frames, extract, train, validate and write."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.temporary import create_temporary_directory
from segue.core.times import Span
from segue.media.audio import open_videos
from segue.performer.archive import write_performer
from segue.performer.model import ComponentWeights
from segue.performer.motion import WINDOW_FRAMES
from segue.performer.training.dataset import PerformerDataset, build_dataset
from segue.performer.training.extraction import Take, extract_features, track_segments
from segue.performer.training.validation import ComponentScore, validate_performer

MAX_LIBRARY_FRAMES = 60_000

# The time that two cores take to track and encode a frame, and extraction's fraction of the job.
_SECONDS_PER_FRAME, _SECONDS_PER_MEGAPIXEL, _EXTRACTION_FRACTION = 0.011, 0.012, 0.5
_MAX_SILENT_MFCC_STD = 0.1


class LearningResult(NamedTuple):
    """What `learn_performer` wrote and measured."""

    library_duration_s: float
    weights: ComponentWeights
    scores: dict[str, ComponentScore]
    """By component; see `validate_performer`."""
    curves: dict[str, list[float]]
    """The loss at each step, by training stage."""
    warnings: list[str]


def open_takes(sources: Sequence[tuple[Path, Span | None]], audio_track: int | None) -> list[Take]:
    """Open each path, restricted to its span.

    Raises `SegueError` if one is unreadable, lacks `audio_track` or differs in aspect ratio.
    """
    videos, takes = open_videos([path for path, _ in sources], audio_track), []
    for video, (_, span) in zip(videos, sources, strict=True):
        indices = video.get_frame_range(span) if span else range(len(video))
        takes.append((video.exclude_other_frames([indices]), indices))
        if not video.format.has_same_aspect_ratio(videos[0].format):
            raise SegueError(
                f"{video.path} has a different aspect ratio than {videos[0].path}. Use takes from "
                "one camera position."
            )
    return takes


def learn_performer(
    takes: list[Take], output: Path, minutes: float, *, person: int | None, preset: str, seed: int
) -> LearningResult:
    """Learn a performer from `takes` and write it to `output`, resuming from checkpoints beside it.

    `minutes` sets the frame and step counts, and cuts a slow run short.
    Raises `SegueError` if no take shows `person` for long enough, or if a checkpoint is corrupt.
    """
    deadline_s = time.monotonic() + 60 * minutes
    takes, warnings = _select_frames(takes, minutes)
    with create_temporary_directory(output.parent) as directory:
        segments = track_segments(takes, person)
        dataset = build_dataset(extract_features(segments, directory / "library.mp4"))
        # Imported late, so that unusable takes are rejected without loading torch.
        from segue.performer.training.trainer import PerformerTrainer

        trainer = PerformerTrainer(dataset, output, preset=preset, minutes=minutes, seed=seed)
        performer, curves = trainer.train_networks(deadline_s)
        weights, scores = validate_performer(dataset, performer)
        write_performer(output, replace(performer, weights=weights))
    trainer.delete_checkpoints()
    if not weights.mouth and not weights.use_retrieval:
        cause = _diagnose_failure(dataset)
        warnings.append(f"{cause}. Bridges will be the same as without this performer.")
    return LearningResult(float(performer.library.duration), weights, scores, curves, warnings)


def _select_frames(takes: list[Take], minutes: float) -> tuple[list[Take], list[str]]:
    """Keep what there is time to track: the start of each take, or of only the first takes.

    Also returns a warning if any frames were left out.
    """
    width, height = takes[0][0].format.size
    frame_cost_s = _SECONDS_PER_FRAME + _SECONDS_PER_MEGAPIXEL * width * height / 1e6
    affordable_count = int(60 * minutes * _EXTRACTION_FRACTION / frame_cost_s)
    limit = max(min(affordable_count, MAX_LIBRARY_FRAMES), 4 * WINDOW_FRAMES)
    total = sum(len(indices) for _, indices in takes)
    if total <= limit:
        return takes, []
    selected, remaining = [], limit
    for video, indices in takes:
        count = min(max(len(indices) * limit // total, 6 * WINDOW_FRAMES), len(indices), remaining)
        selected += [(video, indices[:count])] if count >= WINDOW_FRAMES else []
        remaining -= count
    advice = "" if limit == MAX_LIBRARY_FRAMES else " Increase --minutes to use all of it."
    return selected or takes[:1], [f"Only {limit / total:.0%} of the video was used.{advice}"]


def _diagnose_failure(dataset: PerformerDataset) -> str:
    if dataset.source.mfccs.std(axis=0).max() < _MAX_SILENT_MFCC_STD:
        return "The takes are silent, or their audio never changes"
    if not dataset.has_enough_validation_frames:
        return "There is too little video to validate on. Use a minute or more"
    return "Nothing that was learned improved the held-out video. More takes may help"
