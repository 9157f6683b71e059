"""Joint names, limbs, and the skeleton layouts of other pose estimators.

A skeleton is a tuple of joint names. Left and right are anatomical.

    coco = track.view(COCO_17)
"""

from collections.abc import Sequence

import numpy as np

from segue.core.arrays import Array

SIDES = ("left", "right")

_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")


def _expand_sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for name in names for side in SIDES)


def _prefix_side(side: str, *names: str) -> tuple[str, ...]:
    return tuple(f"{side}_{name}" for name in names)


BODY = (
    "nose",
    *_prefix_side("left", "eye_inner", "eye", "eye_outer"),
    *_prefix_side("right", "eye_inner", "eye", "eye_outer"),
    *_expand_sides("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "big_toe"),
)
"""The tracker's 33 joints, in BlazePose's order."""

COCO_17 = ("nose", *_expand_sides("eye", "ear", *_ARM, *_LEG))

BODY_25 = (
    *("nose", "neck", *_prefix_side("right", *_ARM), *_prefix_side("left", *_ARM)),
    *("mid_hip", *_prefix_side("right", *_LEG), *_prefix_side("left", *_LEG)),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
    *_prefix_side("left", "big_toe", "small_toe", "heel"),
    *_prefix_side("right", "big_toe", "small_toe", "heel"),
)

OPENPOSE_18 = tuple(name for name in BODY_25[:19] if name != "mid_hip")

HALPE_26 = (*COCO_17, "head", "neck", "mid_hip", *_expand_sides("big_toe", "small_toe", "heel"))

FACE = tuple(f"face_{index}" for index in range(468))
"""MediaPipe's face mesh."""

HANDS = {side: tuple(f"{side}_hand_{index}" for index in range(21)) for side in SIDES}
"""The wrist, then four points per finger from thumb to little finger, each from base to tip."""

PARTS = {"body": BODY, "face": FACE, "hands": HANDS["left"] + HANDS["right"]}

DERIVED_JOINTS = {
    "neck": _expand_sides("shoulder"),
    "mid_hip": _expand_sides("hip"),
    **{f"{side}_small_toe": _prefix_side(side, "big_toe") for side in SIDES},
}
"""If a track lacks one of these joints, it is the mean of the listed joints."""

_SIDE_LIMBS = [
    *[("shoulder", "elbow"), ("elbow", "wrist"), ("wrist", "index"), ("shoulder", "hip")],
    *[("hip", "knee"), ("knee", "ankle"), ("ankle", "heel"), ("ankle", "big_toe"), ("eye", "ear")],
]
LIMBS = (
    *((f"{side}_{start}", f"{side}_{end}") for start, end in _SIDE_LIMBS for side in SIDES),
    *(("nose", eye) for eye in _expand_sides("eye")),
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    *(
        (hand[0 if index % 4 == 1 else index - 1], hand[index])
        for hand in HANDS.values()
        for index in range(1, 21)
    ),
)

# COCO's OKS constants. Other joints use the value of the nearest COCO joint.
_SIGMAS = {
    **dict.fromkeys(["nose", "mouth", "face", "head"], 0.026),
    **dict.fromkeys(["wrist", "pinky", "index", "thumb", "hand"], 0.062),
    **dict.fromkeys(["ankle", "heel", "toe"], 0.089),
    **dict.fromkeys(["shoulder", "neck"], 0.079),
    **{"eye": 0.025, "ear": 0.035, "elbow": 0.072, "hip": 0.107, "knee": 0.087},
}


def get_oks_sigmas(joints: Sequence[str]) -> Array:
    """Return the Object Keypoint Similarity constants [J], as fractions of the person's size."""
    keys = (next(word for word in name.split("_") if word in _SIGMAS) for name in joints)
    return np.array([_SIGMAS[key] for key in keys])


def get_limb_indices(joints: Sequence[str]) -> list[tuple[int, int]]:
    """Return the `LIMBS` that the skeleton `joints` contains, as pairs of indices into it."""
    indices = {name: index for index, name in enumerate(joints)}
    return [(indices[a], indices[b]) for a, b in LIMBS if a in indices and b in indices]


def get_body_indices(*names: str) -> list[int]:
    """Return indices into `BODY`. A name without a side, such as `hip`, gives left, then right."""
    groups = ([name] if name in BODY else _expand_sides(name) for name in names)
    return [BODY.index(joint) for group in groups for joint in group]
