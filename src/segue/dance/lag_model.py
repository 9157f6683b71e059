"""A hidden Markov model of a dancer's lag behind the music, with one step per block of samples.

The lag follows a damped oscillator driven by noise. A state is a lag and its last increment.
"""

from functools import cache

import numpy as np

from segue.core.arrays import Array
from segue.dance.motion import MOTION_RATE_HZ

BLOCK_S = 0.4
BLOCK_SAMPLES = round(BLOCK_S * MOTION_RATE_HZ)
_LAG_RESOLUTION_S = 0.015
LAGS_S = np.arange(-18, 19) * _LAG_RESOLUTION_S
_INCREMENTS_S = np.arange(-4, 5) * _LAG_RESOLUTION_S
_LAG_STD_S, _PERIOD_S, _POLE_RADIUS = 0.09, 9.0, 0.94


def compute_lag_posterior(log_emissions: Array) -> tuple[Array, float]:
    """Run forward-backward, and return the posterior [blocks, lags] and the total log-likelihood.

    `log_emissions` is [blocks, lags]: the log-likelihood of each block at each of `LAGS_S`.
    """
    initial, transitions = _build_markov_chain()
    log_scale = log_emissions.max(axis=1, keepdims=True)
    emissions = np.repeat(np.exp(log_emissions - log_scale) + 1e-9, len(_INCREMENTS_S), axis=1)
    posterior = np.empty_like(emissions)
    predicted, log_likelihood = initial, float(log_scale.sum())
    for block, emission in enumerate(emissions):
        forward = predicted * emission
        log_likelihood += float(np.log(forward.sum()))
        posterior[block] = forward / forward.sum()
        predicted = posterior[block] @ transitions
    backward = np.ones(len(initial))
    for block in reversed(range(len(emissions))):
        posterior[block] *= backward
        backward = transitions @ (backward * emissions[block])
        backward /= backward.max()
    marginal = posterior.reshape(len(emissions), len(LAGS_S), -1).sum(axis=2)
    return marginal / marginal.sum(axis=1, keepdims=True), log_likelihood


@cache
def _build_markov_chain() -> tuple[Array, Array]:
    """Return the initial distribution [states] and the transition matrix [states, states]."""
    lag, increment = (grid.ravel() for grid in np.meshgrid(LAGS_S, _INCREMENTS_S, indexing="ij"))
    # An AR(2) process, with the noise variance that gives it a standard deviation of _LAG_STD_S.
    ar1, ar2 = 2 * _POLE_RADIUS * np.cos(2 * np.pi * BLOCK_S / _PERIOD_S), -(_POLE_RADIUS**2)
    gain = (1 - ar2) / (1 + ar2) / ((1 - ar2) ** 2 - ar1**2)
    predicted = ar1 * lag + ar2 * (lag - increment)
    is_successor = np.abs(lag - increment - lag[:, None]) < _LAG_RESOLUTION_S / 2
    errors = (lag - predicted[:, None]) / _LAG_STD_S
    transitions = is_successor * np.exp(-0.5 * gain * errors**2)
    transitions /= transitions.sum(axis=1, keepdims=True)
    initial = np.eye(len(lag))[len(lag) // 2]
    for _ in range(80):
        initial = initial @ transitions
    return initial, transitions
