"""Opening and demuxing a media container, without access to other files or the network."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from segue.core import limits
from segue.core.errors import SegueError
from segue.core.limits import check_limit

# Self-contained formats only. A playlist would make FFmpeg open other files or the network, and it
# would decode plain text as a video.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,h264,hevc,ivf,dv,mxf,flv,asf,ogg,nut,yuv4mpegpipe,"
    "gif,apng,image2,png_pipe,jpeg_pipe,wav,w64,aiff,caf,au,flac,mp3,aac,ac3,eac3,amr,wv"
)
_PLAYLIST_SUFFIXES = ".m3u", ".m3u8", ".mpd", ".ffconcat", ".ffcat", ".pls", ".sdp", ".xspf", ".url"
_TEXT_SUBTITLE_CODECS = ("mov_text", "subrip", "srt", "ass", "ssa", "webvtt", "text")
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file", "pattern_type": "none"}
# Only the image demuxer uses `pattern_type`, which stops `%d` in a name from meaning a sequence.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def open_container(path: Path) -> InputContainer:
    """Open `path` for demuxing. Raises `SegueError` if it is not media, or exceeds a limit."""
    try:
        # In a relative path such as `take:1.mp4`, FFmpeg would parse a protocol.
        container = av.open(str(path.absolute()), container_options=_OPTIONS)
    except av.FFmpegError as error:
        if path.suffix.lower() in _PLAYLIST_SUFFIXES:
            raise SegueError(f"{path} is a playlist, not a video. Use the video itself.") from error
        message = f"{path} is not a video or audio file, or it is truncated."
        raise SegueError(f"{message} Check that it plays, and copy or export it again.") from error
    with ExitStack() as close_on_error:
        close_on_error.enter_context(container)
        _check_header_limits(path, container)
        close_on_error.pop_all()
    return container


def _check_header_limits(path: Path, container: InputContainer) -> None:
    advice = "Export it again with fewer."
    description = f"The number of tracks in {path}"
    check_limit(len(container.streams), limits.MAX_STREAMS, description, advice)
    for stream in filter(is_decodable, container.streams.audio):
        context, description = stream.codec_context, f"The number of audio channels in {path}"
        check_limit(context.layout.nb_channels, limits.MAX_CHANNELS, description, advice)
        description = f"The sample rate of {path} in Hz"
        check_limit(context.sample_rate, limits.MAX_SAMPLE_RATE_HZ, description, "Resample it.")
    check_duration(path, (container.duration or 0) / av.time_base)


def check_duration(path: Path, duration_s: float | Fraction) -> None:
    """Raise `SegueError` if `duration_s` exceeds `MAX_DURATION_S`."""
    description = f"The duration of {path} in seconds"
    check_limit(duration_s, limits.MAX_DURATION_S, description, "Export it in parts.")


def find_video_stream(container: InputContainer) -> VideoStream | None:
    """Return the first video stream that is not cover art or thumbnails, if there is one."""
    return next(iter(_list_video_streams(container)), None)


def _list_video_streams(container: InputContainer) -> list[VideoStream]:
    still_image = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
    return [stream for stream in container.streams.video if not stream.disposition & still_image]


def demux_packets(container: InputContainer, *stream_indices: int) -> Iterator[av.Packet[Any]]:
    """Yield the packets of `stream_indices` (default: all), then one flush packet per stream.

    Raises `SegueError` if the demuxer fails.
    """
    try:
        # After the last packet, PyAV raises IndexError for a stream that first appeared mid-file.
        with suppress(IndexError):
            yield from container.demux(*stream_indices)
    except av.FFmpegError as error:
        message = f"{container.name} is damaged and cannot be read to its end."
        raise SegueError(f"{message} Copy or export it again.") from error


def read_tags(container: InputContainer, stream: av.stream.Stream) -> dict[str, str]:
    """Return the tags of `stream` and of its container, with lowercase names.

    A timecode may also come from another stream: Sony stores it on the `rtmd` data stream.
    """

    def lowercase_names(tags: dict[str, str]) -> dict[str, str]:
        return {name.lower(): value for name, value in tags.items()}

    tags = lowercase_names(stream.metadata) | lowercase_names(container.metadata)
    for sibling_stream in container.streams:
        if timecode := lowercase_names(sibling_stream.metadata).get("timecode"):
            tags.setdefault("timecode", timecode)
    return tags


def list_unsupported_content(container: InputContainer, frame: av.VideoFrame) -> tuple[str, ...]:
    """Return a description, for warnings, of each kind of content that outputs omit.

    `frame` is the first decoded frame.
    """
    streams = container.streams
    is_present = {
        "subtitles that are not text": not all(map(is_text_subtitle, streams.subtitles)),
        "closed captions": frame.side_data.get("A53_CC") is not None,
        "additional video tracks": len(_list_video_streams(container)) > 1,
        "audio tracks that cannot be decoded": not all(map(is_decodable, streams.audio)),
    }
    return tuple(description for description in is_present if is_present[description])


def is_text_subtitle(stream: av.stream.Stream) -> bool:
    """Return whether `stream` holds subtitles as text rather than as bitmaps."""
    context = stream.codec_context
    return bool(context and context.codec.canonical_name in _TEXT_SUBTITLE_CODECS)


def is_decodable(stream: av.AudioStream) -> bool:
    """Return whether FFmpeg has a decoder and a sample rate for `stream`."""
    return bool(stream.codec_context and stream.codec_context.sample_rate)


def get_video_decoder(container: InputContainer, stream_index: int) -> av.CodecContext:
    """Return the stream's decoder, or a new libvpx decoder if it has WebM's alpha channel."""
    stream = container.streams[stream_index]
    assert stream.codec_context is not None
    decoder_name = _ALPHA_DECODERS.get(stream.codec_context.name)
    if decoder_name and read_tags(container, stream).get("alpha_mode") == "1":
        return av.CodecContext.create(decoder_name, "r")
    return stream.codec_context


def decode_packet(packet: av.Packet[Any], decoder: av.CodecContext | None = None) -> Iterator[Any]:
    """Yield the frames of `packet`. A corrupt packet yields none, leaving a gap in timestamps."""
    with suppress(av.FFmpegError):
        yield from decoder.decode(packet) if decoder else packet.decode()
