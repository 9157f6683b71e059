"""Algorithm 1 of the paper: retrieve or generate frames along a prediction, and interpolate."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from segue.bridging.context import BridgeContext
from segue.bridging.frame_pool import FrameMap, FramePool, find_consecutive_runs, load_frames
from segue.bridging.morph_paths import MorphPath, compute_ease
from segue.bridging.path_search import build_endpoint_trajectories
from segue.bridging.prediction import MotionPrediction
from segue.bridging.trajectories import FrameTrajectory
from segue.imaging.regions import Box
from segue.media.video import Video
from segue.performer.model import Performer
from segue.synthesis.morph.spec import GENERATED_SOURCE, GeneratedRegion
from segue.synthesis.morph.synthesizer import paste_generated_region
from segue.timeline.frames import FrameId

_MIN_SEGMENT_FRAMES = 3
_TRANSITION_S = 0.1


@dataclass(frozen=True)
class RetrievedSegments:
    """The library frames and generated frames for one bridge."""

    frame_ids: list[FrameId]
    """One for each predicted frame."""
    segments: list[range]
    """The ranges of `frame_ids` that are played. Each holds consecutive frames of one source."""
    frames: FrameMap
    generated: dict[FrameId, GeneratedRegion]
    residual: float
    """The mean squared distance from the prediction. 1 is typical of linear interpolation."""

    def get_frame_id(self, index: int) -> FrameId:
        """Return the frame for predicted frame `index`; between segments, the nearest one."""
        segment = min(self.segments, key=lambda s: max(s.start - index, index - s[-1]))
        return self.frame_ids[min(max(index, segment.start), segment[-1])]

    def build_pool(self, context: BridgeContext, box: Box) -> FramePool:
        """Return a pool, within `box`, of the context's frames followed by these."""
        shot_ids, runs = context.pool.shot_ids, find_consecutive_runs(list(self.frames))
        added_ids = [shot_id for shot_id, run in enumerate(runs, shot_ids[-1] + 1) for _ in run]
        return FramePool.from_frames(context.frames | self.frames, box, np.r_[shot_ids, added_ids])

    def build_path(self, pool: FramePool, prediction: MotionPrediction) -> MorphPath:
        """Return the path through every segment."""
        window, positions = prediction.window, prediction.positions
        times_s = window.times_s
        outgoing, incoming = build_endpoint_trajectories(pool, window, np.ones(1))
        trajectories = []
        for segment in self.segments:
            index = pool.indices[self.frame_ids[segment.start]]
            shot = pool.get_shot_range(index)
            pool_positions = np.clip(index + positions - segment.start, shot.start, shot[-1])
            trajectories.append(FrameTrajectory(shot, pool_positions))
        ramp_s = min(_TRANSITION_S, np.ptp(times_s) / (len(trajectories) + 1))
        centers_s = np.interp([s.start - 0.5 for s in self.segments[1:]], positions, times_s)
        starts_s = [times_s[0], *(centers_s - ramp_s / 2), times_s[-1] - ramp_s]
        progress = np.sum([compute_ease(times_s, s, s + ramp_s) for s in starts_s], axis=0)
        return MorphPath(window, (outgoing[0], *trajectories, incoming[0]), progress)


def retrieve_segments(
    performer: Performer, videos: list[Video], context: BridgeContext, prediction: MotionPrediction
) -> RetrievedSegments | None:
    """Retrieve frames from the performer's library, `videos[-1]`, or generate them if none is near.

    Returns None if interpolating the endpoints follows `prediction` about as closely.
    """
    database, threshold = performer.database, performer.weights.generation_threshold
    features, endpoints = prediction.features, prediction.endpoint_features
    matches, residuals = database.retrieve_frames(features, endpoints, prediction.exclusion_costs)
    is_generated = residuals > (np.inf if threshold is None else threshold)
    residual = float(np.where(is_generated, threshold or 0, residuals).mean())
    if not database.is_closer_than_interpolation(features, endpoints, residual):
        return None
    ids = [
        FrameId(GENERATED_SOURCE, index) if is_generated[index] else FrameId(len(videos) - 1, match)
        for index, match in enumerate(matches.tolist())
    ]
    runs = find_consecutive_runs(ids)
    # A very short segment would flicker, so it is dropped and its neighbors play longer.
    segments = [run for run in runs if len(run) >= min(_MIN_SEGMENT_FRAMES, max(map(len, runs)))]
    library_ranges, generated = [], {}
    for segment in segments:
        source, start = ids[segment.start]
        # During the transitions, a segment plays a little beyond its ends.
        indices = np.arange(start - 2, start + len(segment) + 2)
        if source == GENERATED_SOURCE:
            for index in indices[(indices >= 0) & (indices < len(ids))].tolist():
                nearer = prediction.window.endpoints[2 * index > len(ids)]
                nearer_id = context.pool.frame_ids[nearer]
                rgb = performer.generate_image(features[index])
                generated[FrameId(source, index)] = GeneratedRegion(nearer_id, database.box, rgb)
        else:
            is_same_take = database.segment_ids == database.segment_ids[start]
            indices = np.intersect1d(indices, np.flatnonzero(is_same_take))
            library_ranges.append((source, range(indices[0], indices[-1] + 1)))
    period = 1 / Fraction(database.frame_rate_hz)
    frames = {
        id: replace(paste_generated_region(region, context.frames), time=id.frame_index * period)
        for id, region in generated.items()
    }
    frames |= load_frames(videos, library_ranges, {})
    return RetrievedSegments(ids, segments, frames, generated, residual)
