"""Sample-accurate, streaming audio decoding. Sample 0 coincides with the first video frame.

samples = read_mono("take.mp4", sample_rate=16000)
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input
from segue.core.times import Span
from segue.media.container import (
    check_duration,
    decode_packet,
    demux_packets,
    find_video_stream,
    is_decodable,
    open_container,
)
from segue.media.downmix import MonoDownmix, limit_peaks
from segue.media.stream_metadata import StreamMetadata
from segue.media.timestamps import to_fraction
from segue.media.video import FileVersion, Video, get_file_version, open_video

# Many containers have rounded or jittery timestamps; only a larger discontinuity is a real gap.
_MAX_JITTER_S = 0.04
_SEEK_THRESHOLD_S = 60
_PREROLL_S = 1
_HISTORY_S = 1
_PROBE_CACHE_SIZE = 4096

MediaSource = PathLike | Video
# The index of a block's first sample, and its samples as float32 [channels, samples].
_Block = tuple[int, Array]
_Mixer = Callable[[Array], Array]


@dataclass(frozen=True)
class AudioFormat:
    """A sample rate in Hz, and an FFmpeg channel layout such as `mono`, `stereo` or `5.1`."""

    sample_rate: int
    layout: str

    @property
    def channel_count(self) -> int:
        return av.AudioLayout(self.layout).nb_channels


@dataclass(frozen=True)
class AudioStream:
    """One audio stream of a file. `start` and `end` are seconds from the first video frame."""

    path: Path
    stream_index: int
    track_number: int
    """The position among the file's audio streams, from 1, as `--audio-track` counts."""
    format: AudioFormat
    codec: str
    metadata: StreamMetadata
    origin: Fraction
    """Time 0 on the container's clock, in seconds."""
    start: Fraction
    end: Fraction


def list_audio_streams(source: MediaSource) -> list[AudioStream]:
    """Return the decodable audio streams of a video or audio file.

    Probing demuxes the whole file, so results are cached by `FileVersion`. A path is probed again
    after its file changes. Raises `SegueError` if the file is unreadable or exceeds a limit.
    """
    if isinstance(source, Video):
        return list(_probe_streams(source.path, source.file_version, source.origin))
    path = check_input(source)
    version = get_file_version(path)
    return list(_probe_streams(path, version, _probe_video_origin(path, version)))


@lru_cache(_PROBE_CACHE_SIZE)
def _probe_video_origin(path: Path, _: FileVersion) -> Fraction | None:
    with open_container(path) as container:
        has_video = find_video_stream(container) is not None
    return open_video(path).origin if has_video else None


@lru_cache(_PROBE_CACHE_SIZE)
def _probe_streams(path: Path, _: FileVersion, origin: Fraction | None) -> tuple[AudioStream, ...]:
    """Time 0 is `origin` on the container's clock or, if that is None, each stream's start."""
    with open_container(path) as container:
        indices = [stream.index for stream in container.streams.audio if is_decodable(stream)]
        end_pts: dict[int, int] = {}
        for packet in demux_packets(container, *indices) if indices else ():
            if packet.pts is not None and not packet.is_discard:
                end_pts[packet.stream_index] = packet.pts + (packet.duration or 0)
        audio_streams = []
        for track_number, stream in enumerate(container.streams.audio, 1):
            if stream.index not in end_pts:
                continue
            context, time_base = stream.codec_context, to_fraction(stream.time_base)
            start, end = (stream.start_time or 0) * time_base, end_pts[stream.index] * time_base
            stream_origin = start if origin is None else origin
            check_duration(path, end - stream_origin)
            audio_stream = AudioStream(
                path=path,
                stream_index=stream.index,
                track_number=track_number,
                format=AudioFormat(context.sample_rate, _get_layout_name(context.layout)),
                codec=context.codec.canonical_name,
                metadata=StreamMetadata.from_stream(stream),
                origin=stream_origin,
                start=start - stream_origin,
                end=end - stream_origin,
            )
            audio_streams.append(audio_stream)
    return tuple(audio_streams)


def select_audio_stream(source: MediaSource, track_number: int | None = None) -> AudioStream | None:
    """Return the stream with `track_number` (from 1), or None if `source` has no audio.

    `track_number` defaults to `source.audio_track`, and then to the container's default stream. A
    file's only stream is always selected. Raises `SegueError` if other files lack `track_number`.
    """
    streams = list_audio_streams(source)
    if track_number is None and isinstance(source, Video):
        track_number = source.audio_track
    if track_number is None or len(streams) < 2:
        return max(streams, key=lambda stream: stream.metadata.is_default, default=None)
    for stream in streams:
        if stream.track_number == track_number:
            return stream
    path, choices = streams[0].path, ", ".join(str(stream.track_number) for stream in streams)
    raise SegueError(f"{path} has no audio track {track_number}. Choose from: {choices}.")


def check_audio_track(track_number: int | None, sources: Iterable[MediaSource]) -> None:
    """Raise `SegueError` unless `track_number` is None or exists in at least one of `sources`."""
    if track_number is not None:
        streams = [select_audio_stream(source, track_number) for source in sources]
        if not any(stream and stream.track_number == track_number for stream in streams):
            advice = "Tracks are numbered from 1; omit --audio-track to use the default track."
            raise SegueError(f"No input has an audio track {track_number}. {advice}")


def open_videos(
    paths: Iterable[PathLike], audio_track: int | None = None, *, mix_path: PathLike | None = None
) -> list[Video]:
    """Apply `open_video` to `paths`, then `check_audio_track` to the videos and `mix_path`."""
    videos = [open_video(path, audio_track=audio_track) for path in paths]
    check_audio_track(audio_track, [*videos, *filter(None, [mix_path])])
    return videos


def require_audio_stream(source: MediaSource, track_number: int | None = None) -> AudioStream:
    """Return `select_audio_stream`'s stream. Raises `SegueError` if `source` has no audio."""
    stream = select_audio_stream(source, track_number)
    if stream is None:
        path = source.path if isinstance(source, Video) else source
        raise SegueError(f"{path} has no audio. Use a file with an audio track.")
    return stream


def read_mono(
    source: MediaSource | AudioStream, *, sample_rate: int, span: Span | None = None
) -> Array:
    """Return `span` of a stream, or all of it, as mono float32 [samples].

    For a file, `require_audio_stream` selects the stream and raises `SegueError` if there is none.
    """
    stream = source if isinstance(source, AudioStream) else require_audio_stream(source)
    start, end = (span.start, span.end) if span else (0, max(stream.end, Fraction(0)))
    sample_count = round((end - start) * sample_rate)
    with closing(AudioReader(stream, AudioFormat(sample_rate, "mono"))) as reader:
        return reader.read_samples(round(start * sample_rate), sample_count)[0]


class AudioReader:
    """Random access to one stream's samples, converted to `format`. Sequential reads are faster."""

    def __init__(self, stream: AudioStream, format: AudioFormat) -> None:
        self.stream, self.format = stream, format
        self._container: InputContainer | None = None
        self._blocks: Iterator[_Block] = iter(())
        self._history: list[_Block] = []
        self._history_start = self._decoded_end = 0

    def read_samples(self, start: int, count: int) -> Array:
        """Return float32 [channels, count] from sample `start`; 0 where the stream has no data."""
        sample_rate = self.format.sample_rate
        is_far_ahead = start > self._decoded_end + _SEEK_THRESHOLD_S * sample_rate
        if self._container is None or start < self._history_start or is_far_ahead:
            self._seek_to_sample(start)
        samples = np.zeros((self.format.channel_count, count), np.float32)
        self._history_start = max(self._history_start, start + count - _HISTORY_S * sample_rate)
        history, self._history = self._history, []
        for position, block in self._iter_blocks_until(start + count, history):
            low, high = max(position, start), min(position + block.shape[1], start + count)
            if low < high:
                samples[:, low - start : high - start] = block[:, low - position : high - position]
            if position + block.shape[1] > self._history_start:
                self._history.append((position, block))
        return samples

    def read_blocks(self, start_s: Fraction, end_s: Fraction) -> Iterator[Array]:
        """Yield `start_s` to `end_s` as float32 [channels, samples], one second at a time."""
        sample_rate = self.format.sample_rate
        stop = round(end_s * sample_rate)
        for start in range(round(start_s * sample_rate), stop, sample_rate):
            yield self.read_samples(start, min(sample_rate, stop - start))

    def close(self) -> None:
        """Close the file. A later read opens it again."""
        self._blocks = iter(())
        if self._container is not None:
            self._container.close()
            self._container = None

    def _iter_blocks_until(self, end: int, history: list[_Block]) -> Iterator[_Block]:
        yield from history
        while self._decoded_end < end and (entry := next(self._blocks, None)):
            self._decoded_end = entry[0] + entry[1].shape[1]
            yield entry

    def _seek_to_sample(self, start: int) -> None:
        self.close()
        self._container = open_container(self.stream.path)
        av_stream = self._container.streams[self.stream.stream_index]
        start_s = Fraction(start, self.format.sample_rate)
        if start_s > _SEEK_THRESHOLD_S:
            pts = (self.stream.origin + start_s - _PREROLL_S) / to_fraction(av_stream.time_base)
            with suppress(av.FFmpegError):
                self._container.seek(int(pts), stream=av_stream)
        self._blocks, self._history = self._decode_blocks(self._container), []
        self._history_start = self._decoded_end = start - _HISTORY_S * self.format.sample_rate // 2

    def _decode_blocks(self, container: InputContainer) -> Iterator[_Block]:
        sample_rate, position = self.format.sample_rate, None
        layout, convert_channels = _plan_channel_conversion(self.stream.format, self.format)
        for frame in self._resample_frames(container, layout):
            if frame.pts is not None:
                time_s = frame.pts * to_fraction(frame.time_base) - self.stream.origin
                pts_position = round(time_s * sample_rate)
                if position is None or abs(pts_position - position) > _MAX_JITTER_S * sample_rate:
                    position = pts_position
            position = position or 0
            block = frame.to_ndarray().reshape(frame.samples, -1).T
            if not np.isfinite(block).all():
                block = np.nan_to_num(block, nan=0, posinf=1, neginf=-1)
            yield position, convert_channels(block)
            position += frame.samples

    def _resample_frames(self, container: InputContainer, layout: str) -> Iterator[av.AudioFrame]:
        resampler, input_format = None, None
        for packet in demux_packets(container, self.stream.stream_index):
            for frame in decode_packet(packet):
                if resampler is None or input_format != (frame.sample_rate, frame.layout.name):
                    yield from resampler.resample(None) if resampler else ()
                    resampler = av.AudioResampler("flt", layout, self.format.sample_rate)
                    input_format = frame.sample_rate, frame.layout.name
                yield from resampler.resample(frame)
        yield from resampler.resample(None) if resampler else ()


def _plan_channel_conversion(source: AudioFormat, target: AudioFormat) -> tuple[str, _Mixer]:
    """Return the layout to request from FFmpeg, and a function that converts it to `target`'s."""
    if source.layout == target.layout:
        return source.layout, np.asarray
    # FFmpeg's mixes to and from mono are 3 dB off, and it cannot mix unnamed channels.
    layouts = source.layout, target.layout
    is_unnamed = any(layout.endswith("channels") for layout in layouts)
    if target.layout == "mono" or layouts == ("mono", "stereo") or is_unnamed:
        downmix = MonoDownmix(av.AudioLayout(source.layout), target.sample_rate)
        return source.layout, downmix.mix_block
    if source.channel_count > target.channel_count:
        return target.layout, limit_peaks
    return target.layout, np.asarray


def _get_layout_name(layout: av.AudioLayout) -> str:
    """PCM files often store only a channel count; use the default layout for that count."""
    if layout.name.endswith("channels"):
        with suppress(ValueError):  # Some counts have no default layout.
            return av.AudioLayout(f"{layout.nb_channels}c").name
    return layout.name
