"""Short fMP4 fragments, which a browser can play gaplessly in any order.

    header, fragment = encode_fragment(frames, 30, samples, frame_rate=Fraction(30), crf=18)

The audio is FLAC: unlike AAC or Opus it has no overlapping frames, so fragments of any duration
join sample-accurately. Fragments with the same video format and CRF share a header (the
initialization segment).
"""

import io
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice

import av
import numpy as np
from av.video.stream import VideoStream

from segue.core.arrays import Array
from segue.media.audio import AudioFormat
from segue.media.convert import get_pixel_format_name, set_color_tags, to_av_frame
from segue.media.frame import Frame, VideoFormat

FRAGMENT_AUDIO_FORMAT = AudioFormat(48_000, "stereo")

_SAMPLE_RATE, _LAYOUT = FRAGMENT_AUDIO_FORMAT.sample_rate, FRAGMENT_AUDIO_FORMAT.layout
_TIME_BASE = Fraction(1, _SAMPLE_RATE)
_MP4_OPTIONS = {"movflags": "empty_moov+default_base_moof+frag_custom+skip_trailer"}
# Without B-frames, a fragment starts at 0 and needs no edit list.
_X264_OPTIONS = {"preset": "veryfast", "bf": "0", "x264-params": "stitchable=1"}


def encode_fragment(
    frames: Iterator[Frame], frame_count: int, samples: Array, *, frame_rate: Fraction, crf: int
) -> tuple[bytes, bytes]:
    """Encode the next `frame_count` frames over the duration of `samples`.

    Frames are 8-bit 4:2:0 with even dimensions. `samples` is float [2, samples], -1 to 1, in
    `FRAGMENT_AUDIO_FORMAT`. Returns the header and the fragment.
    """
    first_frame, file = next(frames), io.BytesIO()
    frames = chain([first_frame], islice(frames, frame_count - 1))
    timestamps = np.linspace(0, samples.shape[1], frame_count + 1).round().astype(int).tolist()
    # At CRF 0, x264 writes a lossless profile that browsers do not play.
    options = _X264_OPTIONS | {"crf": str(max(crf, 1))}
    with av.open(file, "w", "mp4", container_options=dict(_MP4_OPTIONS)) as container:
        video = container.add_stream("libx264", frame_rate, options)
        _configure_video_stream(video, first_frame.format)
        audio = container.add_stream("flac", _SAMPLE_RATE, layout=_LAYOUT)
        packets = []
        for av_frame, pts in zip(map(to_av_frame, frames), timestamps[:-1], strict=True):
            av_frame.pts, av_frame.time_base = pts, _TIME_BASE
            packets += video.encode(av_frame)
        for packet, duration in zip(packets + video.encode(None), np.diff(timestamps), strict=True):
            packet.duration = int(duration)
            container.mux(packet)
        container.mux(audio.encode(_build_audio_frame(samples)) + audio.encode(None))
    return _split_at_moof(file.getvalue())


def parse_video_codec_string(header: bytes) -> str:
    """Return the RFC 6381 codec string of the video in `header`, such as `avc1.64001f`."""
    profile_offset = header.index(b"avcC") + 5
    return f"avc1.{header[profile_offset : profile_offset + 3].hex()}"


def _configure_video_stream(stream: VideoStream, format: VideoFormat) -> None:
    context = stream.codec_context
    context.width, context.height = format.size
    context.pix_fmt = get_pixel_format_name(format)
    stream.time_base = context.time_base = _TIME_BASE
    context.thread_type = "FRAME"
    set_color_tags(context, format)


def _build_audio_frame(samples: Array) -> av.AudioFrame:
    interleaved = np.clip(samples.T * 32768, -32768, 32767).round().astype(np.int16).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, "s16", _LAYOUT)
    frame.sample_rate, frame.time_base, frame.pts = _SAMPLE_RATE, _TIME_BASE, 0
    return frame


def _split_at_moof(content: bytes) -> tuple[bytes, bytes]:
    """Return the bytes before the first `moof` box, and the remainder."""
    offset = 0
    while content[offset + 4 : offset + 8] != b"moof":
        offset += int.from_bytes(content[offset : offset + 4])
    return content[:offset], content[offset:]
