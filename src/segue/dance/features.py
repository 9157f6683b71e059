"""M2BNet's input features: joint positions and velocities, normalized for scale and energy."""

import numpy as np

from segue.core.arrays import Array
from segue.dance.motion import MOTION_RATE_HZ, SHOULDERS, Motion, compute_speed_scale

CHANNEL_COUNT = 7


def compute_features(motion: Motion, *, rate_hz: int) -> Array:
    """Return float32 [T', 17, 7] at `rate_hz`, a divisor of `MOTION_RATE_HZ`.

    The channels are position relative to the neck (2), velocity (2), joint speed, body speed and
    visibility. All are zero for a joint that is not visible.
    """
    velocity = motion.compute_velocity(smoothing_s=0.02)
    joint_speed = np.linalg.norm(velocity, axis=2)
    body_speed = motion.average_joints(joint_speed)
    scale = compute_speed_scale(body_speed)[:, None]
    position = motion.points - motion.points[:, SHOULDERS].mean(axis=1, keepdims=True)
    channels = [
        np.clip(position / 2, -2, 2),
        np.arcsinh(velocity / scale[..., None]),
        np.log(joint_speed / scale + 0.2),
        np.broadcast_to(2 * np.log(body_speed[:, None] / scale + 0.2), joint_speed.shape),
        np.ones_like(joint_speed),
    ]
    stride = MOTION_RATE_HZ // rate_hz
    return (np.dstack(channels) * motion.visibility[..., None])[::stride].astype(np.float32)
