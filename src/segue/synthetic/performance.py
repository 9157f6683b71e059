"""The base class of synthetic performances: images and joints at any time, audio and video."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.core.progress import report_progress
from segue.media.audio import AudioFormat
from segue.media.codecs import DEFAULT_CRF
from segue.media.frame import Frame
from segue.media.writer import RawAudio, write_video
from segue.synthetic.figure import Joints

_BLINK_PERIOD_S = 3.1
_BLINK_DURATION_S = 0.2


def ease_in_out(fraction: float) -> float:
    """Map `fraction` (0-1) to 0-1 along a cosine, with zero slope at both ends."""
    return (1 - math.cos(math.pi * fraction)) / 2


@dataclass(frozen=True, kw_only=True)
class Performance(ABC):
    """A performance with exact ground truth, determined entirely by its fields."""

    seed: int = 0
    duration_s: float = 6
    size: tuple[int, int] = (640, 360)  # width and height

    STAGE_M: ClassVar[tuple[float, float]]
    """The width and height, in meters, that are visible at any aspect ratio."""

    @abstractmethod
    def picture(self, time_s: float) -> Array:
        """Render the image at `time_s`: uint8 RGB [H, W, 3]."""

    @abstractmethod
    def sound(self, sample_rate: int = 48_000) -> Array:
        """Synthesize the entire audio: mono float32 [samples], within -1 to 1."""

    @abstractmethod
    def _compute_stage_joints(self, time_s: float) -> Joints:
        """Return the joints in stage coordinates: meters from the image's center."""

    @property
    def px_per_m(self) -> float:
        """The image's scale, in pixels per meter."""
        return min(self.size[0] / self.STAGE_M[0], self.size[1] / self.STAGE_M[1])

    def joints(self, time_s: float) -> Joints:
        """Return COCO's 17 joints by name (`left_wrist`), as (x, y) in pixels, even if occluded."""
        joints = self._compute_stage_joints(time_s)
        return {name: self.to_pixels(point) for name, point in joints.items()}

    def write(
        self,
        path: PathLike,
        *,
        fps: int | Fraction = 30,
        sample_rate: int | None = 48_000,
        crf: int = DEFAULT_CRF,
    ) -> Path:
        """Write a video whose frame n is `picture(n / fps)`; no audio if `sample_rate` is None."""
        frame_rate = Fraction(fps)
        frame_count = max(round(self.duration_s * frame_rate), 1)
        indices = report_progress(range(frame_count), "Drawing", total=frame_count)
        times = (index / frame_rate for index in indices)
        frames = (Frame.from_rgb(self.picture(float(time)), time=time) for time in times)
        audio_streams = []
        if sample_rate:
            blocks = np.array_split(self.sound(sample_rate)[None], math.ceil(self.duration_s), 1)
            audio_streams.append(RawAudio(AudioFormat(sample_rate, "mono"), blocks))
        write_video(path, frames, frame_rate=frame_rate, audio_streams=audio_streams, crf=crf)
        return Path(path)

    def to_pixels(self, stage_points: Array) -> Array:
        """Convert stage coordinates in meters to pixels, with integers at pixel centers."""
        return stage_points * self.px_per_m + (np.array(self.size) - 1) / 2

    @cached_property
    def _sinusoids(self) -> Array:
        """The periods in seconds and the phases of two sinusoids for each channel: [8, 2, 2]."""
        rng = np.random.default_rng([self.seed, 0])
        return rng.uniform([(2.4, 4.2), (0, 0)], [(3.4, 6.5), (1, 1)], (8, 2, 2))

    def _sample_noise(self, time_s: float, channel: int) -> float:
        """Return slow, smooth noise in -1 to 1, independent for each `channel` (0-7) and seed."""
        periods_s, phases = self._sinusoids[channel]
        return float(np.sin(2 * np.pi * (time_s / periods_s + phases)).mean())

    def _compute_eye_openness(self, time_s: float) -> float:
        jitter_s = self._sample_noise(time_s / 3, 7)
        phase_s = (time_s + jitter_s + 1.7 * self.seed) % _BLINK_PERIOD_S
        return min(abs(2 * phase_s / _BLINK_DURATION_S - 1), 1)
