"""The owner of the tracking networks' memory, which is about 100 MB with two threads.

with TrackingModels() as models:
    tracks = track_frames(frames, models=models)
"""

from contextlib import AbstractContextManager

from segue.inference.litert import ImageModel
from segue.tracking.detector import Detector


class TrackingModels(AbstractContextManager["TrackingModels"]):
    """MediaPipe's networks. Thread-safe; each loads on first use, and is freed by `close`."""

    def __init__(self) -> None:
        self.close()

    def close(self) -> None:
        """Replace each network with an unloaded one. A later use loads it again."""
        self.person_detector = Detector("pose_detection", 224, {8: 2, 16: 2, 32: 6})
        """Its first two points are the hip midpoint and the top of the body's bounding circle."""
        self.face_detector = Detector("face_detection_short_range", 128, {8: 2, 16: 6})
        """Its first two points are the right and the left eye."""
        self.pose = ImageModel("pose_landmark_full", output_indices=(0, 1, 3))
        """Outputs landmarks, a presence score and heatmaps."""
        self.pose_with_mask = ImageModel("pose_landmark_full", output_indices=(0, 1, 3, 2))
        """Has the outputs of `pose`, then the person mask's logits."""
        self.face_mesh = ImageModel("face_landmark", output_indices=(0, 1))
        """Outputs landmarks and a presence logit."""
        self.hand = ImageModel("hand_landmark_lite", output_indices=(0, 1))
        """Outputs landmarks and a presence score."""

    def __exit__(self, *_: object) -> None:
        self.close()
