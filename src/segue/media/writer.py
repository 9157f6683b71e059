"""Streaming video encoding and muxing. The output file is replaced atomically.

write_video("out.mp4", frames, frame_rate=Fraction(30), audio_streams=[RawAudio(format, [samples])])
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from heapq import merge
from itertools import chain
from typing import Any

import av
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.stream import Disposition

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, write_atomically
from segue.media import codecs, convert, side_data
from segue.media.audio import AudioFormat, AudioStream
from segue.media.container import demux_packets, open_container
from segue.media.frame import Frame, VideoFormat
from segue.media.stream_metadata import StreamMetadata
from segue.media.subtitles import Cue, SubtitleTrack, add_chapters, add_subtitles
from segue.media.timestamps import to_fraction

_Frames = Iterator[Frame]
_Packets = Iterator["av.Packet[Any]"]

# The default timescale of 1000 would round each track's duration. FFmpeg classes the boxes for
# 360° and stereo 3D as unofficial.
_MP4_OPTIONS = {"movflags": "+faststart", "movie_timescale": "240000", "strict": "unofficial"}
# Copied audio keeps this much from before the first frame, to prime its decoder.
_PREROLL_S = Fraction(1, 10)


@dataclass(frozen=True)
class RawAudio:
    """Audio to encode from the start of the file, as float32 blocks [channels, samples]."""

    format: AudioFormat
    blocks: Iterable[Array]
    metadata: StreamMetadata = field(default_factory=StreamMetadata)


def write_video(
    path: PathLike,
    frames: Iterable[Frame],
    *,
    frame_rate: Fraction,
    time_base: Fraction | None = None,
    end: Fraction | None = None,
    is_constant_frame_rate: bool = True,
    audio_streams: Sequence[RawAudio | AudioStream] = (),
    subtitles: Sequence[SubtitleTrack] = (),
    chapters: Sequence[Cue] = (),
    crf: int = codecs.DEFAULT_CRF,
    metadata: Mapping[str, str] | None = None,
    keyframe_interval: int | None = None,
    audio_lead: Fraction = Fraction(0),
) -> None:
    """Encode `frames`, each at its `time`, in the format of the first one.

    Times are rounded to `time_base`, and the last frame lasts until `end` seconds; both default to
    one frame at `frame_rate`. An `AudioStream` is stream-copied. The audio starts `audio_lead`
    seconds before time 0. `keyframe_interval` is in frames. Raises `SegueError` if the suffix of
    `path` is unsupported, or if encoding or writing fails.
    """
    profile = codecs.get_container_profile(path)
    is_webm = profile.muxer == "webm"  # PyAV cannot set a pixel aspect ratio in WebM.
    frames = map(convert.resample_to_square_pixels, frames) if is_webm else iter(frames)
    first_frame = next(frames)
    frames, format = chain([first_frame], frames), first_frame.format
    codec, codec_options = codecs.select_video_encoder(
        profile, format.bit_depth, crf, is_constant_frame_rate=is_constant_frame_rate
    )
    codec_options.update({"g": str(keyframe_interval)} if keyframe_interval else {})
    options = dict(_MP4_OPTIONS) if profile.muxer in ("mp4", "mov") else {}
    if appends_boxes := side_data.needs_appended_boxes(format.side_data, profile.muxer):
        format = replace(format, side_data=replace(format.side_data, spherical=(), stereo=()))
        del options["movflags"]  # With `moov` last, it can grow without moving any sample.
    time_base = time_base or 1 / Fraction(frame_rate)
    try:
        with write_atomically(path) as file:
            with av.open(str(file), "w", profile.muxer, container_options=options) as container:
                container.metadata.update(metadata or {})
                stream, encoder = _add_video_stream(
                    container, codec, codec_options, format, frame_rate, time_base
                )
                packets = _encode_frames(stream, encoder, frames, end)
                sources = [_delay_packets(packets, audio_lead)]
                for audio in audio_streams:
                    if isinstance(audio, RawAudio):
                        sources.append(_add_encoded_audio(container, profile, audio))
                    else:
                        sources.append(_add_copied_audio(container, audio, audio_lead))
                for track in subtitles:
                    packets = add_subtitles(container, profile.subtitle_codecs, track)
                    sources.append(_delay_packets(packets, audio_lead))
                add_chapters(container, chapters, audio_lead)
                for packet in merge(*sources, key=lambda item: (item.dts or 0) * item.time_base):
                    container.mux(packet)
            if appends_boxes:
                side_data.append_spatial_boxes(file, first_frame.format.side_data)
    except av.FFmpegError as error:
        message = f"{path} could not be encoded ({error.strerror})."
        raise SegueError(f"{message} Try another suffix, such as .mov.") from error


def _delay_packets(packets: _Packets, delay_s: Fraction) -> _Packets:
    for packet in packets:
        delay = round(delay_s / to_fraction(packet.time_base))
        packet.pts, packet.dts = (packet.pts or 0) + delay, (packet.dts or 0) + delay
        yield packet


def _add_video_stream(
    container: OutputContainer,
    codec: str,
    options: dict[str, str],
    format: VideoFormat,
    frame_rate: Fraction,
    time_base: Fraction,
) -> tuple[av.VideoStream, av.VideoCodecContext]:
    """Add the video stream, and return it with its open encoder."""

    def configure_context(context: av.VideoCodecContext) -> None:
        context.width, context.height = convert.round_up_to_even_size(format).size
        context.pix_fmt = convert.get_pixel_format_name(format)
        context.sample_aspect_ratio = format.pixel_aspect
        context.framerate = frame_rate
        convert.set_color_tags(context, format)

    if codec == "libx265":
        side_data.add_x265_params(options, format.side_data)
    encoder = av.CodecContext.create(codec, "w")
    assert isinstance(encoder, av.VideoCodecContext)
    configure_context(encoder)
    encoder.time_base, encoder.thread_type, encoder.options = time_base, "FRAME", dict(options)
    encoder.flags |= Flags.global_header
    encoder.open()
    with side_data.open_template(format.side_data, encoder.codec.canonical_name) as template:
        stream = container.add_stream_from_template(template.streams.video[0], opaque=True)
    configure_context(stream.codec_context)
    stream.time_base, stream.codec_context.extradata = time_base, encoder.extradata
    stream.disposition = Disposition.default
    if codec == "libx265" and container.format.name != "matroska":
        stream.codec_context.codec_tag = "hvc1"  # Apple's players reject the default tag.
    return stream, encoder


def _encode_frames(
    stream: av.VideoStream, encoder: av.VideoCodecContext, frames: _Frames, end: Fraction | None
) -> _Packets:
    frame_rate, time_base = to_fraction(encoder.framerate), to_fraction(encoder.time_base)
    duration_by_pts: dict[int, int] = {}
    frame: Frame | None = next(frames)
    while frame is not None:
        next_frame = next(frames, None)
        frame_end = next_frame.time if next_frame else end or frame.time + 1 / frame_rate
        av_frame = convert.to_av_frame(frame)
        av_frame.pts, av_frame.time_base = round(frame.time / time_base), time_base
        duration_by_pts[av_frame.pts] = max(1, round(frame_end / time_base) - av_frame.pts)
        for packet in encoder.encode(av_frame) + ([] if next_frame else encoder.encode(None)):
            packet.stream, packet.duration = stream, duration_by_pts.pop(packet.pts or 0)
            yield packet
        frame = next_frame


def _add_encoded_audio(
    container: OutputContainer, profile: codecs.ContainerProfile, audio: RawAudio
) -> _Packets:
    format = audio.format
    # Opus rejects AC-3's variant of 5.1, and few players support it in AAC.
    layout = format.layout.removesuffix("(side)")
    codec, options = codecs.select_audio_encoder(profile, layout)
    supported_rates = av.Codec(codec, "w").audio_rates or [format.sample_rate]
    sample_rate = format.sample_rate if format.sample_rate in supported_rates else 48000
    stream = container.add_stream(codec, sample_rate, options, layout=layout)
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.bit_rate = max(256_000, 96_000 * format.channel_count)
    audio.metadata.apply_to_stream(stream)

    def encode_packets() -> _Packets:
        pts, time_base = 0, Fraction(1, format.sample_rate)
        for block in (block for block in audio.blocks if block.size):
            interleaved = np.ascontiguousarray(block.T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", format.layout)
            frame.sample_rate, frame.time_base, frame.pts = format.sample_rate, time_base, pts
            pts += frame.samples
            yield from stream.encode(frame)
        yield from stream.encode(None)

    return encode_packets()


def _add_copied_audio(container: OutputContainer, audio: AudioStream, lead: Fraction) -> _Packets:
    with open_container(audio.path) as source:
        template = source.streams[audio.stream_index]
        stream = container.add_stream_from_template(template)
        time_base = to_fraction(template.time_base)
        shift, preroll = round((audio.origin - lead) / time_base), round(_PREROLL_S / time_base)
    audio.metadata.apply_to_stream(stream)

    def copy_packets() -> _Packets:
        min_pts = -preroll
        with open_container(audio.path) as source:
            for packet in demux_packets(source, audio.stream_index):
                pts = -preroll - 1 if packet.pts is None else packet.pts - shift
                # Packets that an edit list hides at the end are dropped.
                if pts < -preroll or (packet.is_discard and pts > 0):
                    continue
                packet.pts = packet.dts = max(pts, min_pts)
                packet.stream, min_pts = stream, packet.pts + 1
                yield packet

    return copy_packets()
