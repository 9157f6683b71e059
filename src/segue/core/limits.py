"""Resource limits. Input that exceeds one is rejected before any expensive work.

check_limit(len(takes), MAX_TAKES, "The number of takes", "Join them in parts.")
"""

from fractions import Fraction

from segue.core.errors import SegueError

MAX_SIDE_PX = 8192
MAX_FRAME_RATE_HZ = 2000
MAX_DURATION_S = 24 * 3600
"""Applies to all input and output video and audio."""
MAX_FRAMES = 3_000_000
"""Applies to all input and output video."""
MAX_STREAMS = 100
MAX_CHANNELS = 64
MAX_SAMPLE_RATE_HZ = 768_000
MAX_IMAGE_PIXELS = 210_000_000
MAX_IMAGE_BYTES = 300_000_000

MAX_TAKES = 1000
MAX_SPANS = 20_000
MAX_TRACKED_FRAMES = 700_000
MAX_DANCE_S = 3600
MAX_SPEECH_S = 3600

MAX_TEXT_BYTES = 20_000_000
MAX_LINES = 200_000
MAX_KEYPOINT_BYTES = 500_000_000
"""Applies to a JSON file, or to the uncompressed size of a `.npz` file."""
MAX_PERFORMER_BYTES = 8_000_000_000
MAX_CACHE_BYTES = 2_000_000_000


def check_limit(value: float | Fraction, limit: int, description: str, advice: str) -> None:
    """Raise `SegueError` with `advice` if `value` exceeds `limit`.

    `description` names the value and its unit: "The duration of a.mp4 in seconds".
    """
    if value > limit:
        problem = f"{description} is {float(value):,.0f}, and the limit is {limit:,}."
        raise SegueError(f"{problem} {advice}")
