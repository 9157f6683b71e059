"""Voice activity detection in one channel: which 10 ms frames exceed the noise floor.

Each band has its own noise floor, so a fricative is detected under much louder rumble. Detection
uses hysteresis: a word extends from frames above a high threshold to adjacent ones above a low one.
"""

import numpy as np
from scipy import ndimage

from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.core.arrays import Array

SAMPLE_RATE_HZ = 16_000
FRAMES_PER_S = 100
HOP_LENGTH = SAMPLE_RATE_HZ // FRAMES_PER_S
BAND_EDGES_HZ = np.array([90, 300, 550, 850, 1250, 1800, 2500, 3400, 4500, 6000, 7800])

_WINDOW_LENGTH = 400
_WHITE_NOISE_STD_DB = 4.34 / np.sqrt(0.05 * np.diff(BAND_EDGES_HZ))  # of levels over 50 ms
_NOISE_FLOOR_FRAMES = 20 * FRAMES_PER_S  # a level sustained for this long is the noise floor
_CHUNK_FRAMES = 15 * _NOISE_FLOOR_FRAMES
_DYNAMIC_RANGE_DB = 48  # levels further below the voice are clamped
_HIGH_THRESHOLD, _LOW_THRESHOLD = 4.2, 2.0  # in standard deviations of the noise
_STOP_CLOSURE_FRAMES = 12  # the silence inside a "t" or a "p"
_CLICK_FRAMES, _CLICK_BELOW_VOICE_DB = 9, 25  # a shorter, quieter event is a lip or mouse click
# A breath is short and quiet, and unlike a distant word it peaks above the voiced bands.
_BREATH_FRAMES, _BREATH_BELOW_VOICE_DB, _VOICED_BAND_COUNT = 50, 37, 3


def compute_band_levels(samples: Array) -> Array:
    """Return float16 [frames, bands] in dB, for mono `samples` at `SAMPLE_RATE_HZ`."""
    power = compute_band_power(samples, BAND_EDGES_HZ, SAMPLE_RATE_HZ, _WINDOW_LENGTH, HOP_LENGTH)
    return convert_power_to_db(power).astype(np.float16)


def measure_voice_db(levels_db: Array) -> Array:
    """Return float32 [bands]: the peak levels, excluding transients shorter than a syllable."""
    rank = -min(max(len(levels_db) // 30, 20), len(levels_db))
    return np.array([np.partition(band, rank)[rank] for band in levels_db.T], np.float32)


def smooth_levels(levels_db: Array, voice_db: float) -> Array:
    """Return float32 `levels_db` averaged over 50 ms and clamped to the dynamic range."""
    power = ndimage.uniform_filter1d(10 ** (levels_db.astype(np.float32) / 10), 5, axis=0)
    return np.maximum(convert_power_to_db(power), voice_db - _DYNAMIC_RANGE_DB)


def detect_activity(levels_db: Array, voice_db: float) -> Array:
    """Return bool [frames]: true in words. `voice_db` is the level of the voice's loudest band."""
    is_active = np.zeros(len(levels_db), bool)
    for start in range(0, len(levels_db), _CHUNK_FRAMES):
        first, stop = max(start - _NOISE_FLOOR_FRAMES, 0), start + _CHUNK_FRAMES
        smoothed_db = smooth_levels(levels_db[first : stop + _NOISE_FLOOR_FRAMES], voice_db)
        is_active[start:stop] = _detect_words(smoothed_db, voice_db)[start - first : stop - first]
    return is_active


def _detect_words(levels_db: Array, voice_db: float) -> Array:
    """Keep the runs above the low threshold that reach the high one, except clicks and breaths."""
    # A morphological opening follows a step in the noise (a fan starts) but stays below speech.
    median_db = np.column_stack([ndimage.median_filter(band, 31) for band in levels_db.T])
    excess_db = levels_db - ndimage.grey_opening(median_db, size=(_NOISE_FLOOR_FRAMES, 1))
    z_scores = _score_excess(excess_db)
    is_candidate = ndimage.median_filter(z_scores, 5) > _LOW_THRESHOLD
    is_candidate |= ndimage.binary_closing(is_candidate, np.ones(_STOP_CLOSURE_FRAMES))
    run_labels, run_count = ndimage.label(is_candidate)

    def count_frames(mask: Array) -> Array:
        return np.bincount(run_labels, mask & (z_scores > _HIGH_THRESHOLD), run_count + 1)

    frame_counts = count_frames(is_candidate)
    is_loud = count_frames(voice_db - levels_db.max(axis=1) < _CLICK_BELOW_VOICE_DB) > 3
    # Rumble can be louder than a breath, so the lowest band is excluded.
    peak_db = levels_db[:, 1:].max(axis=1)
    is_voiced = count_frames(excess_db.argmax(axis=1) < _VOICED_BAND_COUNT) > frame_counts / 3
    is_quiet = count_frames(peak_db > voice_db - _BREATH_BELOW_VOICE_DB) == 0
    is_breath = is_quiet & ~is_voiced & (np.bincount(run_labels) < _BREATH_FRAMES)
    return is_candidate & (((frame_counts > _CLICK_FRAMES) | is_loud) & ~is_breath)[run_labels]


def _score_excess(excess_db: Array) -> Array:
    """Return [frames]: the level above the noise floor, in standard deviations of the noise."""
    broadband_db = ndimage.median_filter(excess_db.mean(axis=1), 31)
    noise_db = excess_db[broadband_db <= np.percentile(broadband_db, 1) + 1.5]
    std_db = np.ptp(np.percentile(noise_db, [16, 84], axis=0), axis=0) / 2
    median_db = np.clip(np.median(noise_db, axis=0), _WHITE_NOISE_STD_DB, 2.5)
    z_scores = (excess_db - median_db) / np.clip(std_db, _WHITE_NOISE_STD_DB, 1.7)
    # Speech raises adjacent bands together; noise raises single bands.
    return ((z_scores[:, 1:] + z_scores[:, :-1]) / 2).max(axis=1)
