import threading
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from segue.core.errors import SegueError
from segue.core.progress import listening
from segue.interchange.otio_export import SegmentClip
from segue.media.video import open_video
from segue.rendering.video import render_video
from segue.synthesis.synthesizer import SYNTHESIZERS
from segue.timeline.bridge import Bridge
from segue.timeline.frames import FrameId, FrameSpec, SubframePosition
from segue.timeline.plan import Plan, SourceSegment
from tests.imaging.scenes import read_rgb_frames, write_lossless_video

TIMES = [Fraction(index, 30) for index in range(7)]


@pytest.fixture
def synthesized_specs(monkeypatch):
    """Register a synthesizer named "dissolve", and return the list of the specs it receives."""
    specs = []

    class Dissolve:
        def __init__(self, frames):
            self.frames = frames

        def synthesize_frame(self, spec):
            specs.append(spec)
            first, second = self.frames[spec.first.frame_id], self.frames[spec.second.frame_id]
            planes = (
                np.rint((1 - spec.weight) * a + spec.weight * b).astype(a.dtype)
                for a, b in zip(first.planes, second.planes, strict=True)
            )
            return replace(first, planes=tuple(planes))

    monkeypatch.setitem(SYNTHESIZERS, "dissolve", Dissolve)
    return specs


@pytest.fixture
def plan(tmp_path_factory, synthesized_specs):
    """Three retimed frames, then a bridge of three, from gray frames of levels 40, 80 and 200."""
    images = [np.full((32, 32, 3), level, np.uint8) for level in (40, 80, 200)]
    video = open_video(write_lossless_video(tmp_path_factory.mktemp("source") / "a.mp4", images))
    retimed = SourceSegment(0, [0, 0.5, 1], TIMES[:3], synthesizer="dissolve")
    ends = [SubframePosition(FrameId(0, index)) for index in (1, 2)]
    specs = [FrameSpec(*ends, weight, synthesizer="dissolve") for weight in (0.25, 0.5, 0.75)]
    bridge = Bridge(TIMES[3:6], TIMES[3], TIMES[6], TIMES[4], [], "flow", 1, 1, frame_specs=specs)
    return Plan([video], [retimed, bridge], [], Fraction(30), TIMES[6])


def build_bridge_clip(plan, path):
    bridge = replace(plan.bridges[0], times=TIMES[:3])
    return SegmentClip(1, path, replace(plan, video_segments=[bridge], end=TIMES[3]))


def test_render_video_uses_registered_synthesizer_for_retiming_and_bridges(plan, tmp_path):
    render_video(plan, tmp_path / "out.mp4", crf=0)
    levels = read_rgb_frames(tmp_path / "out.mp4").mean(axis=(1, 2, 3))
    assert levels == pytest.approx([40, 60, 80, 110, 140, 170], abs=2.5)


def test_render_video_writes_clips_without_synthesizing_again(plan, synthesized_specs, tmp_path):
    clip = build_bridge_clip(plan, tmp_path / "bridge.mov")
    render_video(plan, tmp_path / "out.mp4", crf=0, clips=[clip])
    assert len(synthesized_specs) == 4
    assert np.array_equal(read_rgb_frames(clip.path), read_rgb_frames(tmp_path / "out.mp4")[3:])


def test_render_video_fails_if_clip_cannot_be_written(plan, tmp_path):
    clip = build_bridge_clip(plan, tmp_path / "missing" / "bridge.mov")
    with pytest.raises(SegueError, match=r"bridge\.mov could not be written"):
        render_video(plan, tmp_path / "out.mp4", clips=[clip])
    assert not list(tmp_path.iterdir())


def test_render_video_interrupted_within_clip_leaves_no_file_or_thread(plan, tmp_path):
    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    threads, clip = set(threading.enumerate()), build_bridge_clip(plan, tmp_path / "bridge.mov")
    with pytest.raises(KeyboardInterrupt) as traceback_holder, listening(interrupt):
        render_video(plan, tmp_path / "out.mp4", clips=[clip])
    # The traceback keeps the generators alive, so only an explicit close stops the clip's writer.
    assert traceback_holder.tb and not list(tmp_path.iterdir())
    assert set(threading.enumerate()) <= threads
