"""Test videos, written and read with PyAV alone, so that no test depends on `segue.media`."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np

SIZE = (96, 64)
NTSC_FILM_RATE = Fraction(24000, 1001)
LOSSLESS = {"crf": "0", "g": "1"}
_INDEX_BITS = 12
_DEFAULT_ENCODER_OPTIONS = {
    "libx264": {"crf": "8", "g": "12"},
    "libx265": {"x265-params": "log-level=none"},
}


def create_numbered_images(count, size=SIZE, first_index=0):
    """Return RGB images whose black and white stripes encode their index in binary."""
    bit_by_column = np.arange(size[0]) * _INDEX_BITS // size[0]
    rows = (255 * (index >> bit_by_column & 1) for index in range(first_index, first_index + count))
    return [np.tile(row.astype(np.uint8)[:, None], (size[1], 1, 3)) for row in rows]


def decode_frame_index(luma):
    """Return the index that `create_numbered_images` encoded in an 8-bit or 10-bit luma plane."""
    height, width = luma.shape
    stripe_centers = ((np.arange(_INDEX_BITS) + 0.5) * width / _INDEX_BITS).astype(int)
    threshold = 128 if luma.dtype == np.uint8 else 512
    return int((luma[height // 2, stripe_centers] > threshold) @ (1 << np.arange(_INDEX_BITS)))


def create_solid_images(color, count=3, size=SIZE):
    """Return `count` references to one RGB image of `color`."""
    return [np.full((size[1], size[0], 3), color, np.uint8)] * count


def create_moving_spot_images(count=30):
    """Return RGB images of a Gaussian spot that moves one pixel per frame."""
    y, x = np.mgrid[:64, :96]
    spots = (
        60 + 160 * np.exp(-((x - 30 - index) ** 2 + (y - 32) ** 2) / 120) for index in range(count)
    )
    return [np.dstack([spot.astype(np.uint8)] * 3) for spot in spots]


def create_tone(duration_s, pitch_hz=440, sample_rate=48000, channel_count=1):
    """Return a sine wave [channels, samples] of amplitude 0.5."""
    sample_indices = np.arange(round(duration_s * sample_rate))
    sine = 0.5 * np.sin(2 * np.pi * pitch_hz * sample_indices / sample_rate)
    return np.tile(sine, (channel_count, 1))


def create_noise(duration_s, seed=0, sample_rate=48000):
    """Return white noise [1, samples] that 16-bit PCM represents exactly."""
    shape = (1, round(duration_s * sample_rate))
    return np.random.default_rng(seed).integers(-9000, 9000, shape) / 2**15


@dataclass
class AudioFixture:
    """One audio stream for `write_test_video`. `samples` is float [channels, samples]."""

    samples: np.ndarray
    sample_rate: int = 48000
    codec: str = "pcm_s16le"
    start_s: float = 0
    layout: str | None = None


def write_test_video(
    path,
    images,
    *,
    frame_rate=30,
    times=None,
    audio_streams=(),
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    muxer_options=None,
    prepare=None,
    **codec_attributes,
):
    """Write RGB arrays or PyAV frames, and return `path`.

    `times` has each frame's start in seconds, then the end. `codec_attributes` are set on the
    encoder. `prepare(container, video_stream)` may return a list of additional packets to mux.
    """
    frames = [
        image if isinstance(image, av.VideoFrame) else av.VideoFrame.from_ndarray(image)
        for image in images
    ]
    time_base = Fraction(1, 6000) if times else 1 / Fraction(frame_rate)
    timestamps = [round(time / time_base) for time in times] if times else range(len(frames) + 1)
    durations = {start: end - start for start, end in pairwise(timestamps)}
    options = _DEFAULT_ENCODER_OPTIONS.get(codec, {}) | (options or {})
    codec_attributes |= {"width": frames[0].width, "height": frames[0].height, "pix_fmt": pix_fmt}
    with av.open(str(path), "w", container_options=dict(muxer_options or {})) as container:
        stream = container.add_stream(codec, frame_rate, options)
        stream.time_base = stream.codec_context.time_base = time_base
        for name, value in codec_attributes.items():
            setattr(stream.codec_context, name, value)
        pending_audio = [_add_audio_stream(container, audio) for audio in audio_streams]
        extra_packets = prepare and prepare(container, stream)
        packets = []
        for frame, pts in zip(frames, timestamps, strict=False):
            frame.pts, frame.time_base = pts, time_base
            packets += stream.encode(frame)
        packets += stream.encode(None)
        for packet in packets:
            packet.duration = durations[packet.pts]
        for audio_stream, frame in pending_audio:
            packets += audio_stream.encode(frame) + audio_stream.encode(None)
        packets += extra_packets if isinstance(extra_packets, list) else []
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def _add_audio_stream(container, audio):
    layout = audio.layout or av.AudioLayout(f"{len(audio.samples)}c").name
    frame = av.AudioFrame.from_ndarray(audio.samples.astype(np.float32), "fltp", layout)
    frame.sample_rate, frame.time_base = audio.sample_rate, Fraction(1, audio.sample_rate)
    frame.pts = round(audio.start_s * audio.sample_rate)
    return container.add_stream(audio.codec, audio.sample_rate, layout=layout), frame


def create_yuv_frame(yuv, pix_fmt="yuv420p", size=SIZE):
    """Return a PyAV frame filled with exactly these Y, U and V values."""
    frame = av.VideoFrame(*size, pix_fmt)
    for plane, value in zip(get_planes(frame), yuv, strict=True):
        plane[:] = value
    return frame


def get_planes(frame):
    """Return a [height, width] view of each plane of a PyAV frame."""
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [
        np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


def read_frames(path):
    """Return all PyAV frames of the first video stream."""
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def read_frame_indices(path):
    """Return the index that `create_numbered_images` encoded in each frame."""
    return [decode_frame_index(get_planes(frame)[0]) for frame in read_frames(path)]


def read_luma_planes(path):
    """Return int [frames, height, width]."""
    return np.array([get_planes(frame)[0] for frame in read_frames(path)], int)


def read_frame_times(path):
    """Return each frame's start, in seconds from the first frame."""
    times = np.array([frame.time for frame in read_frames(path)])
    return times - times[0]


def read_audio(path, audio_index=0):
    """Return float32 [channels, samples] from the first video frame on, and the sample rate."""
    origin_s = read_frames(path)[0].time
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("fltp")
        decoded = container.decode(audio=audio_index)
        frames = [planar for frame in decoded for planar in resampler.resample(frame)]
    samples = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
    delay = round((frames[0].time - origin_s) * frames[0].sample_rate)
    return np.pad(samples, [(0, 0), (max(delay, 0), 0)])[:, max(-delay, 0) :], frames[0].sample_rate


def read_packets(path, **stream_selector):
    """Return the nonempty packets of the selected streams, such as `video=0`."""
    with av.open(str(path)) as container:
        return [packet for packet in container.demux(**stream_selector) if packet.size]


def corrupt_frames(path, frame_indices):
    """Overwrite the packets of `frame_indices`, in a file without frame reordering."""
    content, packets = bytearray(path.read_bytes()), read_packets(path, video=0)
    for packet in (packets[index] for index in frame_indices):
        content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(content)
    return path
