"""Encoding the fragmented-MP4 media segments that the page plays back to back.

Each take is encoded once: *body* segments between boundaries, and a *transition* segment around
each boundary. Each switch adds a transition segment that leaves one take and enters another.
"""

import base64
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor
from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.media.audio import AudioReader, select_audio_stream
from segue.media.fragments import FRAGMENT_AUDIO_FORMAT, encode_fragment
from segue.media.frame import Frame
from segue.multitake.layout import SectionLayout, TakeSwitch
from segue.multitake.planner import SwitchPlanner
from segue.rendering.audio import CROSSFADE_S
from segue.rendering.frames import render_frames
from segue.rendering.splicing import apply_crossfade
from segue.timeline.bridge import Bridge
from segue.timeline.edit import Clip
from segue.timeline.plan import SourceSegment

_SAMPLE_RATE_HZ = FRAGMENT_AUDIO_FORMAT.sample_rate
_MAX_SEGMENT_S = 4
_CONTEXT_S = 2
_PEAK_RATE_HZ = 50
_HALF_FADE_SAMPLES = round(CROSSFADE_S / 2 * _SAMPLE_RATE_HZ)
# A transition whose audio is this much shorter than its frames still keeps them all.
_TOLERANCE_FRAMES = 0.1


@dataclass(frozen=True)
class Segment:
    """One encoded segment. `name` is its file's stem."""

    name: str
    sample_count: int
    peaks: Array
    """The audio's peak level (0-1) at `_PEAK_RATE_HZ`."""


class SegmentWriter:
    """Writes segments as scripts, since a page opened from `file://` can load nothing else.

    Write every take before any switch. Concurrent calls write to distinct keys.
    """

    def __init__(self, layout: SectionLayout, directory: Path, crf: int) -> None:
        self._layout, self._directory, self._crf = layout, directory, crf
        self._boundary_audio: dict[tuple[int, int], Array] = {}
        self.init_segment = b""
        self.bodies: dict[tuple[int, int], list[Segment]] = {}
        """Keyed by section and take."""
        self.transitions: dict[TakeSwitch, Segment] = {}

    def write_take(self, take: int) -> None:
        """Write the take's body segments, and its transitions to itself, in one decoding pass."""
        layout, frame_rate = self._layout, self._layout.frame_rate
        ranges = list(self._split_take(take))
        encoded = [indices for _, indices, is_encoded in ranges if is_encoded]
        clips = [Clip(take, span.start / frame_rate, span.stop / frame_rate) for span in encoded]
        edit = layout.concatenate_clips(clips)
        source = SourceSegment(take, [frame.frame_index for frame in edit.frames], edit.times[:-1])
        audio_blocks = self._read_audio(take, [indices for _, indices, _ in ranges])
        with closing(render_frames(edit.videos, [source])) as frames:
            for (key, indices, is_encoded), samples in zip(ranges, audio_blocks, strict=True):
                if isinstance(key, TakeSwitch):
                    self._boundary_audio[take, key.section] = samples
                    if is_encoded:
                        self._write_transition(key, frames, len(indices), samples)
                    continue
                body = self.bodies.setdefault((key, take), [])
                name = f"body-{key + 1}-{take + 1}-{len(body) + 1}"
                self._apply_loop_fades(samples, take, key, indices)
                body.append(self._write_segment(name, frames, len(indices), samples))

    def write_switch(self, switch: TakeSwitch, planner: SwitchPlanner) -> Bridge:
        """Write the switch's transition segment, and return its bridge."""
        layout, section = self._layout, switch.section
        frame_rate, radius = layout.frame_rate, layout.transition_radius
        samples = self._splice_audio(switch)
        # Takes rarely meet on a frame boundary. The video plays slightly slow to fill the audio's
        # duration: if it played fast, a display at the same rate would drop a frame.
        max_frame_count = floor(samples.shape[1] * frame_rate / _SAMPLE_RATE_HZ + _TOLERANCE_FRAMES)
        frame_count = min(max_frame_count, 2 * radius)
        count_before_cut = frame_count - radius
        context = radius + round(_CONTEXT_S * frame_rate)
        out_index = layout.get_boundary_frame(switch.from_take, section) - radius + count_before_cut
        in_index = layout.get_boundary_frame(switch.to_take, section)
        first = max(layout.get_boundary_frame(switch.from_take, section - 1), out_index - context)
        stop = min(layout.get_boundary_frame(switch.to_take, section + 1), in_index + context)
        clips = [
            Clip(switch.from_take, first / frame_rate, out_index / frame_rate),
            Clip(switch.to_take, in_index / frame_rate, stop / frame_rate),
        ]
        plan = planner.plan_edit(layout.concatenate_clips(clips))
        (bridge,) = plan.bridges
        start = bridge.cut_time - count_before_cut / frame_rate
        end = start + frame_count / frame_rate
        trimmed = [_trim_segment(segment, start, end) for segment in plan.video_segments]
        with closing(render_frames(plan.videos, trimmed)) as frames:
            self._write_transition(switch, frames, frame_count, samples)
        return bridge

    def _split_take(self, take: int) -> Iterator[tuple[int | TakeSwitch, range, bool]]:
        """Yield each segment's section or transition, frame indices, and whether to encode it."""
        layout, radius = self._layout, self._layout.transition_radius
        played = {section for section in layout.sections if take in layout.list_takes(section)}
        for section in layout.sections:
            if section and {section - 1, section} & played:
                boundary = layout.get_boundary_frame(take, section)
                indices = range(boundary - radius, boundary + radius)
                yield TakeSwitch(section, take, take), indices, {section - 1, section} <= played
            if section in played:
                start, stop = (layout.get_boundary_frame(take, i) for i in (section, section + 1))
                start += radius * (section > 0)
                length = stop - radius * (section < layout.sections[-1]) - start
                count = min(ceil(length / layout.frame_rate / _MAX_SEGMENT_S), length)
                edges = (start + length * index // count for index in range(count + 1))
                yield from ((section, range(*bounds), True) for bounds in pairwise(edges))

    def _read_audio(self, take: int, frame_ranges: list[range]) -> Iterator[Array]:
        """Yield float32 [2, samples] for each range; silence if the take has no audio."""
        spans = [map(self._get_sample_index, (span.start, span.stop)) for span in frame_ranges]
        stream = select_audio_stream(self._layout.videos[take])
        if stream is None:
            yield from (np.zeros((2, stop - start), np.float32) for start, stop in spans)
            return
        with closing(AudioReader(stream, FRAGMENT_AUDIO_FORMAT)) as reader:
            yield from (reader.read_samples(start, stop - start) for start, stop in spans)

    def _splice_audio(self, switch: TakeSwitch) -> Array:
        layout, section = self._layout, switch.section

        def split_at_fade(take: int) -> list[Array]:
            time = layout.get_boundary(take, section) - layout.splice_leads[section]
            first_frame = layout.get_boundary_frame(take, section) - layout.transition_radius
            center = round(time * _SAMPLE_RATE_HZ) - self._get_sample_index(first_frame)
            bounds = [center - _HALF_FADE_SAMPLES, center + _HALF_FADE_SAMPLES]
            return np.split(self._boundary_audio[take, section], bounds, axis=1)

        before, outgoing, _ = split_at_fade(switch.from_take)
        _, incoming, after = split_at_fade(switch.to_take)
        return np.hstack([before, apply_crossfade(outgoing, incoming), after])

    def _apply_loop_fades(self, samples: Array, take: int, section: int, indices: range) -> None:
        """Fade `samples` in place at the start or end of the piece, since playback loops."""
        length = min(2 * _HALF_FADE_SAMPLES, samples.shape[1])
        fade_in = np.sin(np.linspace(0, np.pi / 2, length)) ** 2
        if indices.start == self._layout.get_boundary_frame(take, section):
            samples[:, :length] *= fade_in
        if indices.stop == self._layout.get_boundary_frame(take, section + 1):
            samples[:, -length:] *= fade_in[::-1]

    def _get_sample_index(self, frame_index: int) -> int:
        return round(frame_index / self._layout.frame_rate * _SAMPLE_RATE_HZ)

    def _write_transition(
        self, switch: TakeSwitch, frames: Iterator[Frame], frame_count: int, samples: Array
    ) -> None:
        name = f"joint-{switch.section + 1}-{switch.from_take + 1}-{switch.to_take + 1}"
        self.transitions[switch] = self._write_segment(name, frames, frame_count, samples)

    def _write_segment(
        self, name: str, frames: Iterator[Frame], frame_count: int, samples: Array
    ) -> Segment:
        self.init_segment, fragment = encode_fragment(
            frames, frame_count, samples, frame_rate=self._layout.frame_rate, crf=self._crf
        )
        script = b'seguePiece("%s", "%s");\n' % (name.encode(), base64.b64encode(fragment))
        (self._directory / f"{name}.js").write_bytes(script)
        starts = np.arange(0, samples.shape[1], _SAMPLE_RATE_HZ // _PEAK_RATE_HZ)
        return Segment(name, samples.shape[1], np.maximum.reduceat(np.abs(samples).max(0), starts))


def _trim_segment(
    segment: SourceSegment | Bridge, start: Fraction, end: Fraction
) -> SourceSegment | Bridge:
    if isinstance(segment, Bridge):
        return segment
    indices = [index for index, time in enumerate(segment.times) if start <= time < end]
    times = [segment.times[index] for index in indices]
    return replace(segment, positions=[segment.positions[index] for index in indices], times=times)
