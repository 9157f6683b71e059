"""Producing a plan's frames in order. Decoding, synthesis and the consumer run concurrently."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import batched, groupby

from segue.core.parallel import map_in_order, prefetch_items
from segue.media.frame import Frame
from segue.media.video import FrameReader, Video
from segue.synthesis.synthesizer import SYNTHESIZERS, FrameSynthesizer
from segue.timeline.bridge import Bridge
from segue.timeline.frames import FrameId, FrameSpec, SubframePosition
from segue.timeline.plan import SourceSegment, VideoSegment

type _Task = Callable[[], list[Frame]]

# Nearer than this to a source frame, an interpolated frame would only be a blurrier copy of it.
_SNAP_FRAMES = 0.02
_BRIDGE_FRAMES_PER_BATCH = 18
_RETIMED_FRAMES_PER_TASK = 8


def render_frames(videos: Sequence[Video], segments: Iterable[VideoSegment]) -> Generator[Frame]:
    """Yield the frames of `segments` with their output times. `videos` are the plan's."""
    tasks = prefetch_items(_build_tasks(videos, segments), depth=2)
    for frames in map_in_order(lambda task: task(), tasks):
        yield from frames


def has_synthesized_frames(segment: VideoSegment) -> bool:
    """Return whether `segment` has any frame that is not a copy of a source frame."""
    if isinstance(segment, Bridge):
        return len(segment.times) > 0
    return any(abs(position - round(position)) >= _SNAP_FRAMES for position in segment.positions)


def _build_tasks(videos: Sequence[Video], segments: Iterable[VideoSegment]) -> Iterator[_Task]:
    with closing(_FrameCache(videos)) as cache:
        for segment in segments:
            if isinstance(segment, SourceSegment):
                yield from _build_source_tasks(segment, cache)
            else:
                yield from _build_bridge_tasks(segment, cache)


def _build_source_tasks(segment: SourceSegment, cache: _FrameCache) -> Iterator[_Task]:
    # A NumPy float64 weight would promote the float32 flow that it scales.
    positions = zip(map(float, segment.positions), segment.times, strict=True)
    for index, group in groupby(positions, lambda pair: int(pair[0] + _SNAP_FRAMES)):
        first, second = (SubframePosition(FrameId(segment.source, i)) for i in (index, index + 1))
        specs = [
            (FrameSpec(first, second, position - index, synthesizer=segment.synthesizer), time)
            for position, time in group
        ]
        ids = [id for spec, _ in specs if spec.weight >= _SNAP_FRAMES for id in spec.frame_ids]
        frames = cache.load_frames([first.frame_id, *ids], FrameReader.read_frame)
        synthesizer = SYNTHESIZERS[segment.synthesizer](frames)
        retime_frame = partial(_retime_frame, synthesizer, frames[first.frame_id])
        for batch in batched(specs, _RETIMED_FRAMES_PER_TASK, strict=False):
            yield partial(_render_batch, retime_frame, batch)


def _retime_frame(synthesizer: FrameSynthesizer[FrameSpec], first: Frame, spec: FrameSpec) -> Frame:
    """Return the frame of `spec`: the source frame `first` itself, if `spec.weight` is near 0."""
    return first if spec.weight < _SNAP_FRAMES else synthesizer.synthesize_frame(spec)


def _build_bridge_tasks(bridge: Bridge, cache: _FrameCache) -> Iterator[_Task]:
    specs = zip(bridge.frame_specs, bridge.times, strict=True)
    for batch in batched(specs, _BRIDGE_FRAMES_PER_BATCH, strict=False):
        # A bridge may read frames that the output does not show, and those may be corrupt.
        ids = (id for spec, _ in batch for id in spec.source_frame_ids)
        frames = cache.load_frames(ids, FrameReader.read_frame_or_substitute)
        names = {spec.synthesizer for spec, _ in batch}
        renderers = {name: SYNTHESIZERS[name](frames).synthesize_frame for name in names}
        for spec, time in batch:
            yield partial(_render_batch, renderers[spec.synthesizer], [(spec, time)])


def _render_batch(
    render_frame: Callable[[FrameSpec], Frame], specs: Iterable[tuple[FrameSpec, Fraction]]
) -> list[Frame]:
    return [replace(render_frame(spec), time=time) for spec, time in specs]


class _FrameCache:
    """Decodes source frames, and keeps the latest request's for reuse by the next."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self._videos = videos
        self._readers: dict[int, FrameReader] = {}
        self._frames: dict[FrameId, Frame] = {}

    def load_frames(
        self, ids: Iterable[FrameId], read: Callable[[FrameReader, int], Frame]
    ) -> dict[FrameId, Frame]:
        requested = sorted(set(ids))
        for source in set(self._readers) - {id.source for id in requested}:
            self._readers.pop(source).close()
        self._frames = {id: self._frames[id] for id in requested if id in self._frames}
        for id in requested:
            if id.source not in self._readers:
                self._readers[id.source] = self._videos[id.source].open_reader()
            if id not in self._frames:
                self._frames[id] = read(self._readers[id.source], id.frame_index)
        return self._frames

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()
