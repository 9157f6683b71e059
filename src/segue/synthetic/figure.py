"""An articulated figure: its joint positions for a posture, and its sprites drawn at them.

Joints have COCO's 17 names. The person faces the camera, so their left is at +x.
"""

from functools import lru_cache

import numpy as np

from segue.core.arrays import Array
from segue.synthetic import body_sprites
from segue.synthetic.appearance import Appearance
from segue.synthetic.body_sprites import FOREARM_M, HIP_M, SHIN_M, SPINE_M, THIGH_M, UPPER_ARM_M
from segue.synthetic.drawing import Canvas
from segue.synthetic.head_sprites import EAR, EYE, NOSE, draw_face, draw_head

SIDES = {"left": 1, "right": -1}
Joints = dict[str, Array]

_NECK_M = 0.2  # from midway between the shoulders to the center of the head


def compute_direction(angle: float) -> Array:
    """Return the unit vector rotated by `angle` radians from straight down toward +x."""
    return np.array([np.sin(angle), np.cos(angle)])


def solve_ik(root: Array, tip: Array, lengths: tuple[float, float], pole: Array) -> Array:
    """Solve two-bone inverse kinematics in 3D: return the middle joint, bent toward `pole`."""
    distance = np.linalg.norm(tip - root)
    axis = (tip - root) / distance
    projection = min((lengths[0] ** 2 - lengths[1] ** 2 + distance**2) / (2 * distance), lengths[0])
    normal = pole - (pole @ axis) * axis
    radius = np.sqrt(lengths[0] ** 2 - projection**2)
    return root + projection * axis + radius * normal / np.linalg.norm(normal)


def compute_torso_joints(
    style: Appearance, hips: Array, lean: float, tilt: float, gaze: Array
) -> Joints:
    """Return the hip, shoulder and face joints. `lean` and head `tilt` are radians toward +x.

    `gaze` is the face's offset on the head as it turns and nods, in meters.
    """
    chest = hips - SPINE_M * compute_direction(-lean)
    head_center = chest - _NECK_M * compute_direction(-(lean + tilt) / 2)
    head_rotation = np.array([compute_direction(np.pi / 2 - tilt), compute_direction(-tilt)]).T
    joints = {"nose": head_center + head_rotation @ (gaze + NOSE)}
    for name, side in SIDES.items():
        joints[f"{name}_eye"] = head_center + head_rotation @ (gaze + np.multiply(EYE, (side, 1)))
        joints[f"{name}_ear"] = head_center + head_rotation @ np.multiply(EAR, (side, 1))
        shoulder_offset = side * style.shoulder_m * compute_direction(np.pi / 2 - lean)
        joints[f"{name}_shoulder"] = chest + shoulder_offset
        joints[f"{name}_hip"] = hips + side * HIP_M * compute_direction(np.pi / 2 - lean / 2)
    return joints


class Figure:
    """One person's sprites, for a frame of scale `px_per_m`."""

    def __init__(self, style: Appearance, px_per_m: float, *, fists: bool) -> None:
        scale = 1.3 * px_per_m  # oversampled, to stay sharp when rotated
        self.head = draw_head(style, scale)
        self.faces = [draw_face(style, scale, eye_openness) for eye_openness in (0.0, 0.5, 1.0)]
        self.torso = body_sprites.draw_torso(style, scale)
        self.upper_arm = body_sprites.draw_upper_arm(style, scale)
        self.forearm = body_sprites.draw_forearm(style, scale)
        self.hand = body_sprites.draw_hand(style, scale, fist=fists)
        self.hips = body_sprites.draw_hips(style, scale)
        self.thigh = body_sprites.draw_thigh(style, scale)
        self.shin = body_sprites.draw_shin(style, scale)
        self.shoe = body_sprites.draw_shoe(style, scale)

    def draw_body(self, canvas: Canvas, joints: Joints, eye_openness: float) -> None:
        """Draw everything but the arms, back to front. `eye_openness` is 0 to 1."""
        hips, chest = _compute_midpoint(joints, "hip"), _compute_midpoint(joints, "shoulder")
        canvas.draw_sprite(self.hips, hips, _compute_normal(joints, "hip"))
        for name, side in SIDES.items():
            hip, knee, ankle = (joints[f"{name}_{joint}"] for joint in ("hip", "knee", "ankle"))
            canvas.draw_sprite(self.thigh, hip, (knee - hip) / THIGH_M, x_scale=side)
            canvas.draw_sprite(self.shin, knee, (ankle - knee) / SHIN_M, x_scale=side)
            canvas.draw_sprite(self.shoe, ankle, x_scale=side)
        canvas.draw_sprite(self.torso, chest, (hips - chest) / SPINE_M)
        y_axis = _compute_normal(joints, "ear")
        canvas.draw_sprite(self.head, _compute_midpoint(joints, "ear") - EAR[1] * y_axis, y_axis)
        face = self.faces[round(eye_openness * (len(self.faces) - 1))]
        canvas.draw_sprite(face, _compute_midpoint(joints, "eye") - EYE[1] * y_axis, y_axis)

    def draw_arm(self, canvas: Canvas, joints: Joints, name: str, hand_axis: Array) -> None:
        """Draw the `left` or `right` arm, with its hand pointing along `hand_axis`."""
        shoulder, elbow, wrist = (joints[f"{name}_{j}"] for j in ("shoulder", "elbow", "wrist"))
        canvas.draw_sprite(self.upper_arm, shoulder, (elbow - shoulder) / UPPER_ARM_M)
        canvas.draw_sprite(self.forearm, elbow, (wrist - elbow) / FOREARM_M)
        canvas.draw_sprite(self.hand, wrist, hand_axis, x_scale=SIDES[name])


build_figure = lru_cache(maxsize=4)(Figure)


def _compute_midpoint(joints: Joints, joint: str) -> Array:
    return (joints[f"left_{joint}"] + joints[f"right_{joint}"]) / 2


def _compute_normal(joints: Joints, joint: str) -> Array:
    """Return the downward unit normal of the line between the left and right `joint`."""
    x, y = joints[f"left_{joint}"] - joints[f"right_{joint}"]
    return np.array([-y, x]) / np.hypot(x, y)
