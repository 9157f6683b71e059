"""Color conversion between video formats: matrix, range, bit depth, gamut and dynamic range.

Linear light is relative to diffuse white, which ITU-R BT.2408 puts at 203 cd/m2 in HDR. The
transfer functions are those of BT.1886 and BT.2100.
"""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.media.frame import BT709, BT2020, DISPLAY_P3, HLG, PQ, Frame, VideoFormat, resize_image

_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
_HLG_SYSTEM_GAMMA = 1.2
_BT2020_LUMA_WEIGHTS = np.array([[0.2627, 0.6780, 0.0593]])
_TO_BT2020 = {
    BT709: np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]),
    DISPLAY_P3: np.array(
        [[0.7538, 0.1986, 0.0476], [0.0457, 0.9418, 0.0125], [-0.0012, 0.0176, 0.9836]]
    ),
    BT2020: np.eye(3),
}
"""Linear RGB matrices, keyed by the code point of the source primaries."""
# Tone mapping to SDR compresses light above this level, so that highlights keep their detail.
_KNEE = 0.6
_MAX_LUT_INDEX = 4095
_ROWS_PER_BLOCK = 256


def convert_color(frame: Frame, color_format: VideoFormat) -> Frame:
    """Return `frame` in the color encoding of `color_format`, at its own size and subsampling."""
    source = frame.format
    target = replace(
        color_format,
        width=source.width,
        height=source.height,
        is_subsampled=source.is_subsampled,
        matrix=color_format.effective_matrix,
    )
    is_same_color_space = _get_color_space(source) == _get_color_space(target)
    if is_same_color_space and _get_yuv_encoding(source) == _get_yuv_encoding(target):
        return Frame(frame.planes, target, frame.time)

    def convert_at_size(size: tuple[int, int]) -> Array:
        yuv = cv2.merge([resize_image(plane, size) for plane in frame.planes]).astype(np.float32)
        rgb = cv2.transform(yuv, source.rgb_from_yuv)
        if not is_same_color_space:
            rgb = _convert_color_space(rgb, source, target)
        return cv2.transform(rgb, target.yuv_from_rgb)

    # Each plane is computed at its own size, so that chroma is never resampled.
    luma, chroma = map(convert_at_size, source.plane_sizes[:2])
    planes = luma[..., 0], chroma[..., 1], chroma[..., 2]
    max_value = 2**target.bit_depth - 1
    quantized = tuple(np.clip(plane + 0.5, 0, max_value).astype(target.dtype) for plane in planes)
    return Frame(quantized, target, frame.time)


def convert_to_bt709(rgb: Array, primaries: int, transfer: int) -> Array:
    """Convert uint8 `rgb` [H, W, 3] with these H.273 code points to SDR with BT.709 primaries."""
    target = VideoFormat(rgb.shape[1], rgb.shape[0])
    source = replace(target, primaries=primaries, transfer=transfer)
    if _get_color_space(source) == _get_color_space(target):
        return rgb
    blocks = np.split(rgb, range(_ROWS_PER_BLOCK, len(rgb), _ROWS_PER_BLOCK))
    converted = (_convert_color_space(block.astype(np.float32), source, target) for block in blocks)
    return np.vstack([cv2.convertScaleAbs(block) for block in converted])


def _get_yuv_encoding(format: VideoFormat) -> tuple[int, int, bool]:
    return format.effective_matrix, format.bit_depth, format.is_full_range


def _get_color_space(format: VideoFormat) -> tuple[int | None, int]:
    """Return the HDR transfer function or None, and the primaries. Players treat all SDR alike."""
    is_wide_gamut = format.primaries in (BT2020, DISPLAY_P3)
    primaries = format.primaries if is_wide_gamut else BT2020 if format.is_hdr else BT709
    return format.transfer if format.is_hdr else None, primaries


def _convert_color_space(rgb: Array, source: VideoFormat, target: VideoFormat) -> Array:
    """Convert float `rgb` [H, W, 3], 0-255, to the transfer function and gamut of `target`."""
    source_transfer, source_primaries = _get_color_space(source)
    target_transfer, target_primaries = _get_color_space(target)
    linear = _build_linearization_lut(source_transfer)[_to_lut_indices(rgb / 255)]
    if source_transfer == HLG:
        linear *= _compute_hlg_luminance(linear) ** (_HLG_SYSTEM_GAMMA - 1)
    if source_primaries != target_primaries:
        gamut_matrix = np.linalg.solve(_TO_BT2020[target_primaries], _TO_BT2020[source_primaries])
        linear = np.maximum(cv2.transform(linear, gamut_matrix), 0)
    if target_transfer == HLG:
        linear *= _compute_hlg_luminance(linear) ** (1 / _HLG_SYSTEM_GAMMA - 1)
    elif source_transfer and not target_transfer:
        linear *= _compute_tone_mapping_gain(linear)
    # The fourth root makes the LUT's steps about perceptually uniform.
    peak = _build_linearization_lut(target_transfer)[-1]
    return _build_encoding_lut(target_transfer)[_to_lut_indices(np.sqrt(np.sqrt(linear / peak)))]


def _compute_hlg_luminance(linear: Array) -> Array:
    luminance = cv2.transform(linear, _BT2020_LUMA_WEIGHTS * _WHITE_NITS / _HLG_PEAK_NITS)
    return np.maximum(luminance, 1e-9)[..., None]


def _compute_tone_mapping_gain(linear: Array) -> Array:
    """Return [H, W, 1]. One gain for red, green and blue preserves the hue."""
    excess = np.maximum(np.max(cv2.split(linear), axis=0) - _KNEE, 0)[..., None]
    return (_KNEE + excess / (1 + excess / (1 - _KNEE))) / (_KNEE + excess)


def _to_lut_indices(normalized: Array) -> Array:
    return (np.clip(normalized, 0, 1) * _MAX_LUT_INDEX + 0.5).astype(np.uint16)


@cache
def _build_linearization_lut(transfer: int | None) -> Array:
    """Return the linear light of each signal level; for HLG, before the system gamma."""
    signal = np.linspace(0, 1, _MAX_LUT_INDEX + 1)
    if transfer == PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 299 / 16 * root)
        linear = ratio ** (8192 / 1305) * _PQ_PEAK_NITS / _WHITE_NITS
    elif transfer == HLG:
        log_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        linear = np.where(signal <= 0.5, signal**2 / 3, log_segment) * _HLG_PEAK_NITS / _WHITE_NITS
    else:
        linear = signal**2.4
    return linear.astype(np.float32)


@cache
def _build_encoding_lut(transfer: int | None) -> Array:
    """Return the signal (0-255) for each level of the fourth root of linear light."""
    linear, levels = _build_linearization_lut(transfer), np.linspace(0, 1, _MAX_LUT_INDEX + 1)
    return np.interp(levels**4 * linear[-1], linear, 255 * levels).astype(np.float32)
