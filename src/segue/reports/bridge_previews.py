"""Previews of bridges for the HTML report, embedded as data URIs."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from segue.body.skeleton import BODY, get_body_indices, get_limb_indices
from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.core.parallel import map_in_order
from segue.core.progress import report_progress
from segue.media.frame import Frame, Size
from segue.media.video import Video, downscale_video, open_video
from segue.media.writer import write_video
from segue.rendering.preview_loop import iter_source_frames
from segue.timeline.bridge import Bridge
from segue.timeline.frames import FrameId
from segue.timeline.plan import Plan

_CONTEXT_S = Fraction(2, 3)
_THUMBNAIL_COUNT = 7
# With more bridges than this, previews are half size, to limit the size of the page.
_MAX_FULL_SIZE_PREVIEWS = 30
_MIN_KEYPOINT_CONFIDENCE = 0.3
_TRAJECTORY_JOINTS = get_body_indices("nose", "elbow", "wrist", "ankle")


@dataclass(frozen=True)
class Thumbnail:
    """One frame of a filmstrip."""

    uri: str
    time_s: float
    is_synthesized: bool


@dataclass(frozen=True)
class PoseDrawing:
    """SVG path data, in thumbnail pixels."""

    start_pose: str
    end_pose: str
    trajectories: str


@dataclass(frozen=True)
class BridgePreview:
    """The media that the page shows for one bridge."""

    loop_uri: str
    """A silent MP4: the hard cut on the left, the output on the right."""
    poster_uri: str
    loop_size: Size
    thumbnails: list[Thumbnail]
    thumbnail_size: Size
    pose: PoseDrawing | None


def generate_bridge_previews(plan: Plan, output: PathLike) -> Iterator[BridgePreview]:
    """Yield a preview of each bridge of `plan`, in order, from the rendered video `output`."""
    rendered, segments = open_video(output), plan.video_segments
    hard_cut_ids = [
        frame_id
        for segment in segments
        for frame_id in (
            segment.hard_cut_frames
            if isinstance(segment, Bridge)
            else (FrameId(segment.source, round(position)) for position in segment.positions)
        )
    ]
    bridges = plan.list_bridge_ranges()
    max_side_px = 320 if len(bridges) > _MAX_FULL_SIZE_PREVIEWS else 640
    size = downscale_video(plan.videos[0], max_side_px).format.size
    previews = map_in_order(
        lambda item: _create_preview(plan, rendered, hard_cut_ids, size, *item), bridges
    )
    yield from report_progress(previews, "Writing the report", total=len(bridges))


def _create_preview(
    plan: Plan,
    rendered: Video,
    hard_cut_ids: Sequence[FrameId],
    size: Size,
    bridge: Bridge,
    bridge_indices: range,
) -> BridgePreview:
    start, stop = bridge_indices.start, bridge_indices.stop
    context_frames = max(round(_CONTEXT_S * plan.frame_rate), 1)
    indices = range(max(start - context_frames, 0), min(stop + context_frames, len(rendered)))
    first_index, last_index = max(start - 1, 0), min(stop, len(rendered) - 1)
    thumbnail_indices = np.rint(np.linspace(first_index, last_index, _THUMBNAIL_COUNT)).astype(int)
    comparisons: dict[int, Array] = {}

    def generate_frames() -> Iterator[Frame]:
        cut_frames = iter_source_frames(plan.videos, hard_cut_ids[indices.start : indices.stop])
        for index, *pair in zip(indices, cut_frames, rendered.iter_frames(indices), strict=True):
            rgb = np.hstack([frame.to_rgb(size) for frame in pair])
            if index in thumbnail_indices:
                comparisons[index] = rgb
            yield Frame.from_rgb(rgb, time=(index - indices.start) / plan.frame_rate)

    with TemporaryDirectory() as directory:
        loop_path = Path(directory, "loop.mp4")
        write_video(loop_path, generate_frames(), frame_rate=plan.frame_rate, crf=25)
        loop_uri = _encode_data_uri("video/mp4", loop_path.read_bytes())
    images = {index: rgb[:, size[0] :] for index, rgb in comparisons.items()}
    scale = np.array([*np.divide(size, plan.videos[0].format.size), 1])
    paths = [path[:, : len(BODY)] * scale for path in bridge.pose_path if len(path)]
    left, top, width, height = _find_motion_box(list(images.values()), paths)
    thumbnails = [
        Thumbnail(
            _encode_jpeg_uri(rgb[top : top + height, left : left + width]),
            rendered.frame_times[index],
            index in bridge_indices,
        )
        for index, rgb in images.items()
    ]
    pose = _draw_poses([path - (left, top, 0) for path in paths]) if paths else None
    poster_uri, loop_size = encode_poster_uri(comparisons[first_index]), (2 * size[0], size[1])
    return BridgePreview(loop_uri, poster_uri, loop_size, thumbnails, (width, height), pose)


def encode_poster_uri(rgb: Array) -> str:
    """Return `rgb` (uint8 [H, W, 3]) at half size as a JPEG data URI, for a video's poster."""
    return _encode_jpeg_uri(cv2.pyrDown(rgb))


def encode_jpeg(rgb: Array, *, quality: int) -> bytes:
    """Return `rgb` (uint8 [H, W, 3]) as a JPEG. `quality` is 0-100."""
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _find_motion_box(images: list[Array], paths: list[Array]) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of a box around all motion, square if that fits."""
    change = cv2.GaussianBlur(np.ptp(images, axis=0).max(axis=2), (0, 0), 3)
    points = [np.argwhere(change >= change.max() / 4)[:, ::-1]]
    points += [path[path[..., 2] > _MIN_KEYPOINT_CONFIDENCE][:, :2] for path in paths]
    minimum, maximum = np.concatenate(points).min(axis=0), np.concatenate(points).max(axis=0)
    image_size = np.array(change.shape[::-1])
    padded_size = 1.1 * (maximum - minimum)
    square_side = np.clip(padded_size.max(), image_size.min() / 2, image_size.min())
    size = np.minimum(np.maximum(padded_size, square_side), image_size)
    left, top = np.clip((minimum + maximum - size) / 2, 0, image_size - size)
    return int(left), int(top), int(size[0]), int(size[1])


def _draw_poses(paths: list[Array]) -> PoseDrawing:
    """Draw each person's pose path: [T, joints, 3] of x, y and confidence."""
    start_pose, end_pose = (
        _format_polylines(path[t, list(limb)] for path in paths for limb in get_limb_indices(BODY))
        for t in (0, -1)
    )
    trajectories = (path[:, joint] for path in paths for joint in _TRAJECTORY_JOINTS)
    return PoseDrawing(start_pose, end_pose, _format_polylines(trajectories))


def _format_polylines(polylines: Iterator[Array]) -> str:
    """Return SVG path data for those `polylines` ([N, 3]) whose keypoints are all confident."""
    confident = (points for points in polylines if points[:, 2].min() > _MIN_KEYPOINT_CONFIDENCE)
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y, _ in points) for points in confident)


def _encode_jpeg_uri(rgb: Array) -> str:
    return _encode_data_uri("image/jpeg", encode_jpeg(rgb, quality=75))


def _encode_data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
