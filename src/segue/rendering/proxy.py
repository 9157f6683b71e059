"""Low-resolution proxies with the source's timestamps, for browser playback and previews."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

from segue.core.arrays import Array
from segue.core.progress import report_progress
from segue.media import audio
from segue.media.audio import AudioFormat, AudioReader, AudioStream
from segue.media.container import open_container
from segue.media.video import Video, downscale_video, open_video
from segue.media.visible_area import VisibleArea
from segue.media.wav import write_mono_wav
from segue.media.writer import RawAudio, write_video

_CRF = 20
_STEREO, _MONO = AudioFormat(48_000, "stereo"), AudioFormat(44_100, "mono")


def is_browser_playable(video: Video) -> bool:
    """Return whether every browser plays the file, with the same timestamps as Segue."""
    with open_container(video.path) as container:
        codec = container.streams.video[0].codec_context
        has_supported_video = (
            "mp4" in container.format.name
            and codec.name == "h264"
            and codec.pix_fmt in ("yuv420p", "yuvj420p")
        )
    # Some browsers play only the first audio track, and ignore a container crop.
    stream = audio.select_audio_stream(video)
    return (
        has_supported_video
        and (stream is None or (stream.track_number == 1 and stream.codec in ("aac", "mp3")))
        and video.visible_area == VisibleArea()
        and video.origin == 0
        and not video.is_interlaced
    )


def write_proxy(source: Path, output: Path, max_side_px: int) -> None:
    """Write an MP4 with every source frame at its timestamp, and the default audio track."""
    video = downscale_video(open_video(source), max_side_px)
    stream = audio.select_audio_stream(video)
    blocks = read_audio_blocks(stream, _STEREO, video.duration) if stream else ()
    write_video(
        output,
        report_progress(video.iter_frames(), "Making a preview copy", total=len(video)),
        frame_rate=video.frame_rate,
        time_base=Fraction(1, video.index.time_base.denominator),
        end=video.duration,
        is_constant_frame_rate=False,
        audio_streams=[RawAudio(_STEREO, blocks)] if stream else [],
        crf=_CRF,
    )


def write_audio_proxy(source: Path, output: Path) -> None:
    """Write the default audio track as a mono WAV file. Raises `SegueError` if there is none."""
    stream = audio.require_audio_stream(source)
    write_mono_wav(output, read_audio_blocks(stream, _MONO, stream.end), _MONO.sample_rate)


def read_audio_blocks(stream: AudioStream, format: AudioFormat, end: Fraction) -> Iterator[Array]:
    """Yield `stream` from 0 to `end` seconds as float32 [channels, samples], a second at a time."""
    with closing(AudioReader(stream, format)) as reader:
        yield from reader.read_blocks(Fraction(0), end)
