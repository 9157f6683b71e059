"""Sample-accurate, click-free splicing of a plan's audio segments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from segue.core.arrays import Array
from segue.media.audio import AudioFormat, AudioReader, AudioStream, list_audio_streams
from segue.media.audio_overhang import measure_audio_lead
from segue.media.codecs import ContainerProfile
from segue.media.video import Video
from segue.media.writer import RawAudio
from segue.rendering.splicing import apply_crossfade, extrapolate_samples
from segue.timeline.plan import GAIN_RAMP_S, AudioSegment, Plan

CROSSFADE_S = 0.012
# Audio often ends slightly before the video. Up to this much is extrapolated to avoid a dropout.
_MAX_EXTRAPOLATION_S = 0.06
# Encoders distort a stream's outermost samples, so those are extrapolated too.
_ENCODER_MARGIN_S = 0.002
_BLOCK_S = 0.5


def build_audio_tracks(
    plan: Plan, profile: ContainerProfile, lead: Fraction = Fraction(0)
) -> list[RawAudio | AudioStream]:
    """Return the output's audio tracks, which start `lead` seconds before the first frame.

    Each has the format of the first source with such a track. An unedited track is stream-copied
    if `profile` allows its codec.
    """
    segments = plan.audio_segments
    segment_streams = [_list_played_streams(segment) for segment in segments]
    if lead:
        start, duration = segments[0].start - lead, segments[0].duration + lead
        segments = [replace(segments[0], start=start, duration=duration), *segments[1:]]
    tracks: list[RawAudio | AudioStream] = []
    for index in range(max(map(len, segment_streams), default=0)):
        streams = [next(iter(candidates[index:]), None) for candidates in segment_streams]
        first = next(filter(None, streams))
        if _is_unedited(plan.audio_segments) and first.codec in profile.copyable_audio_codecs:
            tracks.append(first)
        else:
            blocks = _splice_segments(_add_tail(segments, streams[-1]), streams, first.format)
            tracks.append(RawAudio(first.format, blocks, first.metadata))
    return tracks


def measure_plan_lead(plan: Plan) -> Fraction:
    """Return the seconds of audio to keep from before the first frame of the plan's first take."""
    segment = next(iter(plan.audio_segments), None)
    if segment and isinstance(segment.source, Video) and segment.start == 0:
        return measure_audio_lead(segment.source)
    return Fraction(0)


def _list_played_streams(segment: AudioSegment) -> list[AudioStream]:
    streams = list_audio_streams(segment.source)
    return [stream for stream in streams if segment.audio_track in (None, stream.track_number)]


def _is_played_to_end(segment: AudioSegment) -> bool:
    source = segment.source
    return isinstance(source, Video) and segment.start + segment.duration == source.duration


def _is_unedited(segments: Sequence[AudioSegment]) -> bool:
    unedited = AudioSegment(segments[0].source, Fraction(0), segments[0].duration)
    return list(segments) == [unedited] and _is_played_to_end(unedited)


def _add_tail(segments: Sequence[AudioSegment], stream: AudioStream | None) -> list[AudioSegment]:
    """Extend the last segment to the end of its `stream`, unless that is only encoder padding."""
    *earlier, last = segments
    padded_end = last.start + last.duration + _MAX_EXTRAPOLATION_S
    if stream and _is_played_to_end(last) and stream.end > padded_end:
        last = replace(last, duration=stream.end - last.start)
    return [*earlier, last]


def _splice_segments(
    segments: Sequence[AudioSegment], streams: Sequence[AudioStream | None], format: AudioFormat
) -> Iterator[Array]:
    # Rounding cumulative times, not durations, prevents drift over many cuts.
    boundaries = accumulate((segment.duration for segment in segments), initial=Fraction(0))
    counts = np.diff([round(time * format.sample_rate) for time in boundaries]).tolist()
    half_fade = round(CROSSFADE_S / 2 * format.sample_rate)
    overlaps = [0, *(min(half_fade, a // 2, b // 2) for a, b in pairwise(counts)), 0]
    block_size = round(_BLOCK_S * format.sample_rate)
    reader: AudioReader | None = None
    outgoing = np.zeros((format.channel_count, 0), np.float32)
    try:
        for segment, stream, count, (head, tail) in zip(
            segments, streams, counts, pairwise(overlaps), strict=True
        ):
            if reader and reader.stream != stream:
                reader.close()
                reader = None
            reader = reader or (AudioReader(stream, format) if stream else None)
            source = _SegmentReader(segment, reader, format, count, head > 0, tail > 0)
            yield apply_crossfade(outgoing, source.read_samples(-head, head))
            for start in range(head, count - tail, block_size):
                yield source.read_samples(start, min(start + block_size, count - tail))
            outgoing = source.read_samples(count - tail, count + tail)
    finally:
        if reader:
            reader.close()


@dataclass(frozen=True)
class _SegmentReader:
    """Reads samples by their index in a segment, including slightly beyond its ends."""

    segment: AudioSegment
    reader: AudioReader | None
    format: AudioFormat
    sample_count: int
    starts_at_splice: bool
    ends_at_splice: bool

    def read_samples(self, start: int, stop: int) -> Array:
        if self.reader is None or start == stop:
            return np.zeros((self.format.channel_count, stop - start), np.float32)
        samples = self._read_extrapolated(self.reader, start, stop)
        times_s = np.arange(start, stop) / self.format.sample_rate
        if self.segment.gain != 1:
            samples *= self.segment.gain ** np.clip(1 - times_s / GAIN_RAMP_S, 0, 1)
        if self.segment.fade_out_s:
            remaining_s = self.sample_count / self.format.sample_rate - times_s
            samples *= np.sin(np.pi / 2 * np.clip(remaining_s / self.segment.fade_out_s, 0, 1)) ** 2
        return samples

    def _read_extrapolated(self, reader: AudioReader, start: int, stop: int) -> Array:
        """Read samples, extrapolating the stream where it ends just short of a splice."""
        sample_rate = self.format.sample_rate
        origin = round(self.segment.start * sample_rate)
        start, stop = origin + start, origin + stop
        samples = reader.read_samples(start, stop - start)
        count = round(_MAX_EXTRAPOLATION_S * sample_rate)
        margin = round(_ENCODER_MARGIN_S * sample_rate)
        first = round(reader.stream.start * sample_rate) + margin
        last = round(reader.stream.end * sample_rate) - margin
        needs_head = self.starts_at_splice and first - count < origin
        needs_tail = self.ends_at_splice and last + count > origin + self.sample_count
        if needs_head and start < first and first - count < stop:
            head = extrapolate_samples(reader.read_samples(first, count)[:, ::-1])[:, ::-1]
            _paste_samples(samples, head, first - count - start)
        if needs_tail and stop > last and start < last + count:
            tail = extrapolate_samples(reader.read_samples(last - count, count))
            _paste_samples(samples, tail, last - start)
        return samples


def _paste_samples(target: Array, samples: Array, offset: int) -> None:
    start, stop = max(offset, 0), min(offset + samples.shape[1], target.shape[1])
    target[:, start:stop] = samples[:, start - offset : stop - offset]
