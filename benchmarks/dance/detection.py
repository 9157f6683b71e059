"""M2BNet against other detectors, on dancers that it was not trained on.

    python -m benchmarks.dance.detection             # leaving one dancer out
    python -m benchmarks.dance.detection ablations   # the paper's ablations and label rules

Trained networks are cached in benchmarks/work, so a second run only scores them.
"""

import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.common import DATA_DIRECTORY, WORK_DIRECTORY
from benchmarks.dance.baselines import find_keypoint_valleys, find_valleys, print_table
from segue.body.skeleton import COCO_17, get_limb_indices
from segue.core.files import write_atomically
from segue.dance.detector import BeatDetector, pick_peaks
from segue.dance.metrics import compute_detection_scores
from segue.dance.training.augmentation import FIRST_KNEE, simulate_tracking
from segue.dance.training.config import PRESETS
from segue.dance.training.dataset import read_dances
from segue.dance.training.export import export_network
from segue.dance.training.labels import find_coarse_valleys, label_dance
from segue.dance.training.trainer import train_network

SMALL = PRESETS["small"]
LEAVE_ONE_OUT_FOLDS = [("d19",), ("d22",), ("d25",), ("d28",)]
TWO_FOLDS = [("d19", "d28"), ("d22", "d25")]
CONDITIONS = {
    "Clean": None,
    "Tracker noise": {"frame_rate": 30, "noise_torsos": 0.015},
    "Noise, no legs": {"frame_rate": 30, "noise_torsos": 0.015, "visible_joint_count": FIRST_KNEE},
    "Noise, 15 frames/s": {"frame_rate": 15, "noise_torsos": 0.015},
}
VARIANTS = {
    "Full": (SMALL, "beats"),
    "No graph convolution": (replace(SMALL, graph=False), "beats"),
    "No temporal convolution": (replace(SMALL, temporal=False), "beats"),
    "No residuals": (replace(SMALL, residual=False), "beats"),
    "No last dense layer": (replace(SMALL, dense_head=False), "beats"),
    "Labels refined by onsets": (SMALL, "onsets"),
    "Music beats as labels": (SMALL, "music"),
}


@cache
def load_dances():
    return read_dances(DATA_DIRECTORY / "aist" / "motion")


def load_or_train_detector(variant, held_out, steps):
    name = "-".join([*variant.lower().split(), *held_out, str(steps)])
    path = WORK_DIRECTORY / "dance" / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        config, rule = VARIANTS[variant]
        training_set = [
            label_dance(dance, rule) for dance in load_dances() if dance.dancer not in held_out
        ]
        network = train_network(training_set, config, steps=steps)
        with write_atomically(path) as temporary_path:
            export_network(network, training_set, temporary_path, rate_hz=config.rate_hz)
    return BeatDetector(path)


def create_network_detector(variant, folds, steps):
    detectors = {
        dancer: load_or_train_detector(variant, fold, steps) for fold in folds for dancer in fold
    }

    def detect(motion, dance):
        detector = detectors[dance.dancer]
        return pick_peaks(detector.predict_confidence(motion), min_height=detector.threshold)[0]

    return detect


def detect_keypoint_valleys(motion, _):
    return find_keypoint_valleys(motion.points[:, motion.visibility.any(axis=0)], motion.times)


@cache
def compute_flow_speed(index):
    """Return the mean optical flow of a stick figure drawn from clean keypoints at 30 fps."""
    points = load_dances()[index].motion.points[::2]
    pixels = (points - points.min(axis=(0, 1))) * 30 + 10
    width, height = pixels.max(axis=(0, 1)).astype(int) + 10
    flow, previous, speed = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST), None, []
    flow.setFinestScale(1)
    for pose in np.rint(pixels * 16).astype(int).tolist():
        image = np.zeros((height, width), np.uint8)
        for limb, (start, end) in enumerate(get_limb_indices(COCO_17)):
            cv2.line(image, pose[start], pose[end], 90 + limb * 53 % 160, 6, cv2.LINE_AA, 4)
        for joint in pose:
            cv2.circle(image, joint, 32, 255, -1, cv2.LINE_AA, 4)
        if previous is not None:
            displacements = flow.calc(previous, image, None)[previous > 0]
            speed.append(np.linalg.norm(displacements, axis=1).mean())
        previous = image
    return np.array(speed)


def create_flow_detector(sigma_frames, prominence):
    def detect(_, dance):
        index = next(i for i, candidate in enumerate(load_dances()) if candidate is dance)
        speed = gaussian_filter1d(compute_flow_speed(index), sigma_frames)
        return find_valleys(speed, (np.arange(len(speed)) + 0.5) / 30, prominence=prominence)

    return detect


def score_detector(detect, condition=None, dancers=None):
    rng, references, estimates = np.random.default_rng(1), [], []
    for dance in load_dances():
        if dancers is None or dance.dancer in dancers:
            motion = (
                simulate_tracking(dance.motion, rng, **condition) if condition else dance.motion
            )
            references.append(label_dance(dance, "beats").beats_s)
            estimates.append(detect(motion, dance))
    return compute_detection_scores(references, estimates)


def format_scores(scores):
    return "{:.2f} / {:.2f} / **{:.2f}**".format(*scores)


def run_leave_one_out():
    network = create_network_detector("Full", LEAVE_ONE_OUT_FOLDS, steps=1000)
    # The flow detector gets the settings that score best on these same dances.
    settings = [(sigma, depth) for sigma in (0.3, 0.6, 1.0) for depth in (0.1, 0.2, 0.3, 0.5)]
    flow = max(
        (create_flow_detector(*setting) for setting in settings),
        key=lambda detect: score_detector(detect).f_measure,
    )
    detectors = {
        "M2BNet": network,
        "Speed valleys": detect_keypoint_valleys,
        "The labels' own C1-C3, without music": lambda motion, _: find_coarse_valleys(motion),
    }
    rows = [
        [
            name,
            *(
                format_scores(score_detector(detect, condition))
                for condition in CONDITIONS.values()
            ),
        ]
        for name, detect in detectors.items()
    ]
    rows.insert(2, ["Optical flow", format_scores(score_detector(flow)), "as clean", "", ""])
    print_table(["Precision / recall / F", *CONDITIONS], rows)
    detectors["Optical flow"] = flow
    print_table(
        ["F, clean", *(fold[0] for fold in LEAVE_ONE_OUT_FOLDS)],
        (
            [
                name,
                *(
                    score_detector(detectors[name], None, fold).f_measure
                    for fold in LEAVE_ONE_OUT_FOLDS
                ),
            ]
            for name in ("M2BNet", "Speed valleys", "Optical flow")
        ),
    )


def run_ablations():
    conditions = list(CONDITIONS)[:2]
    detectors = ((name, create_network_detector(name, TWO_FOLDS, steps=400)) for name in VARIANTS)
    print_table(
        ["Precision / recall / F", *conditions],
        (
            [name, *(format_scores(score_detector(detect, CONDITIONS[key])) for key in conditions)]
            for name, detect in detectors
        ),
    )


if __name__ == "__main__":
    run_ablations() if sys.argv[1:] == ["ablations"] else run_leave_one_out()
