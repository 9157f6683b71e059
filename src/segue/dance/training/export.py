"""Exporting a trained M2BNet to ONNX, with a calibrated detection threshold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from segue.dance.detector import MODEL_FORMAT, NETWORK_STRIDE, BeatDetector, pick_peaks
from segue.dance.features import CHANNEL_COUNT
from segue.dance.metrics import DetectionScores, compute_detection_scores
from segue.dance.motion import JOINT_COUNT
from segue.dance.training.augmentation import simulate_tracking
from segue.dance.training.labels import LabeledMotion
from segue.dance.training.m2bnet import M2BNet
from segue.training.export import export_onnx, serialize_model

_PAPER_THRESHOLD = 0.9
_CANDIDATE_THRESHOLDS = np.arange(30, 96, 2) / 100
_MAX_CALIBRATION_DANCES = 40


def export_network(
    network: M2BNet, dances: Sequence[LabeledMotion], path: Path, *, rate_hz: int
) -> tuple[float, DetectionScores]:
    """Write the model. Return the threshold with the best F-measure on `dances`, and its scores."""
    inputs = {"features": torch.zeros(1, 16 * NETWORK_STRIDE, JOINT_COUNT, CHANNEL_COUNT)}
    time_axis = {1: NETWORK_STRIDE * torch.export.Dim("steps")}
    model = export_onnx(network, inputs, ["logits"], dynamic_shapes=(time_axis,))

    def write_model(threshold: float) -> None:
        metadata = {"format": MODEL_FORMAT, "rate_hz": str(rate_hz), "threshold": str(threshold)}
        path.write_bytes(serialize_model(model, metadata))

    write_model(_PAPER_THRESHOLD)
    subset = dances[:: -(-len(dances) // _MAX_CALIBRATION_DANCES)]
    threshold, scores = _calibrate_threshold(BeatDetector(path), subset)
    write_model(threshold)
    return threshold, scores


def evaluate_detector(detector: BeatDetector, dances: Sequence[LabeledMotion]) -> DetectionScores:
    """Score the beats that `detector` finds at its own threshold against the labels."""
    estimates = []
    for dance in dances:
        confidence = detector.predict_confidence(dance.motion)
        times_s, _ = pick_peaks(confidence, min_height=detector.threshold)
        estimates.append(dance.motion.start_s + times_s)
    return compute_detection_scores([dance.beats_s for dance in dances], estimates)


def _calibrate_threshold(
    detector: BeatDetector, dances: Sequence[LabeledMotion]
) -> tuple[float, DetectionScores]:
    rng, peaks, scores = np.random.default_rng(0), [], {}
    for dance in dances:
        motion = simulate_tracking(dance.motion, rng, frame_rate=30, noise_torsos=0.01)
        peaks.append(pick_peaks(detector.predict_confidence(motion), min_height=0))
    references = [dance.beats_s - dance.motion.start_s for dance in dances]
    for threshold in _CANDIDATE_THRESHOLDS:
        estimates = [times_s[heights >= threshold] for times_s, heights in peaks]
        scores[float(threshold)] = compute_detection_scores(references, estimates)
    return max(scores.items(), key=lambda item: item[1].f_measure)
