"""The studio's previews of `sync`: its report without rendering, and dancers' bounding boxes."""

import numpy as np
from pydantic import BaseModel

from segue.body.track import Track
from segue.core.times import parse_time
from segue.dance.music import load_music
from segue.dance.planner import plan_sync
from segue.dance.retiming import RetimeOptions
from segue.dance.source import DanceSource
from segue.jobs.call import JobCall
from segue.reports.dance import SyncReport

_BOX_RATE_HZ = 10
_MIN_JOINT_CONFIDENCE = 0.3
# Keypoints do not reach the top of the head or the fingertips.
_BOX_MARGIN_FRACTION = 0.08


class SyncPreview(BaseModel):
    """The result of `preview_sync`."""

    report: SyncReport
    music_start: float
    """Seconds into the music at which the output starts."""
    song_beats: list[float]
    """Seconds into the music, as `--beats` gives them. They extend beyond the output's ends."""


class DancerBoxes(BaseModel):
    """One dancer's bounding boxes. `person` is the number that `--person` takes."""

    person: int
    times: list[float]
    boxes: list[list[float] | None]
    """Left, top, right and bottom in normalized coordinates; None where the dancer is absent."""


class DanceSummary(BaseModel):
    """The result of `summarize_dance`."""

    dancers: list[DancerBoxes]


def preview_sync(dance: DanceSource, call: JobCall) -> SyncPreview:
    """Return the report that `call`, a validated call of `sync` on `dance`, would give."""
    options = RetimeOptions(*map(call.get_value, ("style", "match", "strength", "offset")))
    music = {name: call.get_value(name) for name in ("music", "beats", "bpm", "audio_track")}
    song = load_music(dance, music_start=parse_time(call.get_value("music_start")), **music)
    plan = plan_sync(dance, song, options, motion_beats=call.get_value("motion_beats"), fps=None)
    return SyncPreview(
        report=SyncReport.from_plan(plan, [str(dance.path)]),
        music_start=float(song.start),
        song_beats=(float(song.start) + song.beats_s).round(3).tolist(),
    )


def summarize_dance(dance: DanceSource) -> DanceSummary:
    """Track the dance, which must be a video. Raises `SegueError` if no person dances."""
    assert dance.video is not None
    _ = dance.analysis  # Raises the error.
    size = dance.video.format.size
    return DanceSummary(dancers=[_compute_boxes(track, size) for track in dance.tracks])


def _compute_boxes(track: Track, size: tuple[int, int]) -> DancerBoxes:
    _, indices = np.unique(np.floor(track.times * _BOX_RATE_HZ), return_index=True)

    def compute_box(index: int) -> list[float] | None:
        joints = track.keypoints[index, track.confidence[index] > _MIN_JOINT_CONFIDENCE]
        if len(joints) < 2:
            return None
        margin = _BOX_MARGIN_FRACTION * np.ptp(joints, axis=0).max()
        corners = np.array([joints.min(axis=0) - margin, joints.max(axis=0) + margin], float)
        return np.clip(corners / size, 0, 1).round(3).ravel().tolist()

    times, boxes = track.times[indices].round(3).tolist(), map(compute_box, indices.tolist())
    return DancerBoxes(person=track.person, times=times, boxes=list(boxes))
