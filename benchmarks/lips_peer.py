"""MediaPipe's face mesh with refined landmarks. `lips.py` runs this in the peer environment.

python lips_peer.py OUT.npz VIDEO...
"""

import sys

import cv2
import mediapipe
import numpy as np

MISSING_FACE = [(np.nan, np.nan)] * 478


def track_landmarks(video):
    """Return [frames, 478, 2] in pixels; NaN where no face is found."""
    capture, rows = cv2.VideoCapture(video), []
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True) as model:
        while (bgr := capture.read()[1]) is not None:
            faces = model.process(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)).multi_face_landmarks
            points = [(point.x, point.y) for point in faces[0].landmark] if faces else MISSING_FACE
            rows.append(np.multiply(points, bgr.shape[1::-1]))
    return np.array(rows, np.float32)


def main(output, *videos):
    lip_indices = np.unique(list(mediapipe.solutions.face_mesh.FACEMESH_LIPS))
    arrays = {}
    for index, video in enumerate(videos):
        points = track_landmarks(video)
        lip_gap, eye_distance = np.linalg.norm(points[:, [13, 33]] - points[:, [14, 263]], axis=2).T
        arrays[f"opening_{index}"] = lip_gap / eye_distance
        arrays[f"landmarks_{index}"] = points[:, lip_indices]
    np.savez(output, **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
