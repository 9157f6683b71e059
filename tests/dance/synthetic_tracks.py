"""Ground-truth keypoints of the synthetic dancer, which need no rendering or tracking."""

import numpy as np

from segue.body.files import write_keypoints
from segue.body.skeleton import COCO_17
from segue.body.track import Track
from segue.dance.analysis import extract_shot_motions


def build_track(dance, *, fps=30, visible_joint_count=17, warp=lambda times: times):
    """Sample `dance` as a COCO-17 track. `warp` maps frame times to the dance's times."""
    times = np.arange(round(dance.duration_s * fps)) / fps
    poses = map(dance.joints, warp(times))
    keypoints = np.array([[pose[name] for name in COCO_17] for pose in poses], np.float32)
    confidence = np.ones(keypoints.shape[:2], np.float32) * (np.arange(17) < visible_joint_count)
    return Track(keypoints, confidence, times, COCO_17)


def build_motion(dance, **options):
    """Return the `Motion` of `build_track(dance, **options)`."""
    (motion,) = extract_shot_motions(build_track(dance, **options))
    return motion


def write_keypoint_file(path, dance, **options):
    """Write `build_track(dance, **options)`, and return `path`."""
    write_keypoints(path, [build_track(dance, **options)], name="dance")
    return path


def exclude_edge_times(times_s, duration_s):
    """Drop the times that are too near either end for the motion around them to be observed."""
    times_s = np.asarray(times_s)
    return times_s[(times_s > 0.45) & (times_s < duration_s - 0.45)]


def compute_nearest_distances(reference_s, times_s):
    """Return the distance from each of `times_s` to the nearest of `reference_s`."""
    return np.abs(np.subtract.outer(times_s, reference_s)).min(axis=1)
