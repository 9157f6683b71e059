"""The bridging paper's comparison of four ways to fill a gap."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.core.temporary import create_temporary_directory
from segue.core.times import SpanLike
from segue.imaging.regions import Box, crop_frame
from segue.jobs.fill import fill
from segue.media.image import write_png
from segue.media.video import open_video
from segue.performer.archive import open_performer, write_performer

_TILE_WIDTH_PX, _LABEL_HEIGHT_PX = 200, 26


def compare_fill_methods(
    video: Path, performer_path: Path, spans: Sequence[SpanLike]
) -> tuple[list[list[int]], dict[str, list[Array]]]:
    """Return each gap's frame indices, and by method the crops of all those frames."""
    performer, crops = open_performer(performer_path), {}
    box = performer.database.box
    with create_temporary_directory(video.parent) as directory:
        generator_path = directory / "generator.performer"
        write_performer(generator_path, performer.force_generation())
        methods = {
            "Padding alone": None,
            "Generator alone": generator_path,
            "All together": performer_path,
        }
        for name, path in methods.items():
            output = directory / f"{name}.mp4"
            report = fill(video, output, span=spans, performer=path, crf=8)
            gaps = [bridge.made_frames for bridge in report.bridges]
            crops[name] = read_crops(output, [index for gap in gaps for index in gap], box)
    nearest = [gap[0] - 1 if 2 * i < gap[0] + gap[-1] else gap[-1] + 1 for gap in gaps for i in gap]
    return gaps, {"Hard cut": read_crops(video, nearest, box)} | crops


def read_crops(video: Path, frame_indices: list[int], box: Box) -> list[Array]:
    """Return `box` of each frame, as uint8 RGB [H, W, 3]."""
    frames = open_video(video).iter_frames(frame_indices)
    return [crop_frame(frame, box).to_rgb() for frame in frames]


def write_filmstrips(path: Path, rows: dict[str, list[Array]]) -> None:
    """Write a PNG with a labeled row of five of each method's images."""
    strips = []
    for name, images in rows.items():
        height, width = images[0].shape[:2]
        size = _TILE_WIDTH_PX, round(_TILE_WIDTH_PX * height / width)
        indices = np.rint(np.linspace(1, len(images) - 2, 5)).astype(int)
        tiles = [cv2.resize(images[index], size, interpolation=cv2.INTER_AREA) for index in indices]
        label = np.full((_LABEL_HEIGHT_PX, len(tiles) * _TILE_WIDTH_PX, 3), 255, np.uint8)
        origin = 4, _LABEL_HEIGHT_PX - 7
        cv2.putText(label, name, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
        strips += [label, np.hstack(tiles)]
    write_png(path, np.vstack(strips))
