import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct

from segue.performer.features import LinearProjection
from segue.performer.mfcc import compute_mfccs
from segue.synthetic import MarimbaTake


def test_pca_projection_reconstructs_low_rank_data_with_unit_variance():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(200, 3)) @ rng.normal(size=(3, 40)) + 5).astype(np.float32)
    projection = LinearProjection.from_pca(values, 3)
    assert projection.reconstruct_values(projection(values)) == pytest.approx(values, abs=1e-3)
    assert projection(values).var(axis=0).sum() == pytest.approx(1, abs=1e-3)


def test_mfccs_correlate_with_those_of_a_triangular_mel_filter_bank():
    noise = np.random.default_rng(0).normal(0, 0.01, 132_300)
    samples = MarimbaTake(duration_s=3).sound(44_100) + noise
    mels = np.linspace(*(2595 * np.log10(1 + np.array([40, 7800]) / 700)), 98)
    corners_hz = sliding_window_view(700 * (10 ** (mels / 2595) - 1), 3)
    filters = [np.interp(np.fft.rfftfreq(2048, 1 / 44_100), hz, [0, 1, 0]) for hz in corners_hz]
    windows = sliding_window_view(np.pad(samples, 1024), 2048)[::512]
    power = filters @ np.abs(np.fft.rfft(windows * np.hanning(2048))).T ** 2
    expected = dct(10 * np.log10(power), axis=0, norm="ortho")[:20]
    actual = compute_mfccs(samples, np.arange(expected.shape[1]) * 512 / 44_100).T
    assert min(np.corrcoef(pair)[0, 1] for pair in zip(actual, expected, strict=True)) > 0.9
