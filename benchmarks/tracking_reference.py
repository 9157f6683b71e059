"""Run MediaPipe's pose pipeline with its defaults, in an environment that has MediaPipe.

python tracking_reference.py VIDEO OUT.npz
"""

import sys
import time

import cv2
import mediapipe
import numpy as np


def main(video, output):
    capture = cv2.VideoCapture(video)
    rows, inference_s = [], 0.0
    with mediapipe.solutions.pose.Pose() as pose:
        while (bgr := capture.read()[1]) is not None:
            rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
            start_s = time.perf_counter()
            landmarks = pose.process(rgb).pose_landmarks
            # The first frame also loads the models.
            inference_s += time.perf_counter() - start_s if rows else 0
            height, width = rgb.shape[:2]
            points = landmarks.landmark if landmarks else []
            row = [(p.x * width - 0.5, p.y * height - 0.5, p.visibility) for p in points]
            rows.append(row or np.zeros((33, 3)))
    np.savez(output, joints=rows, model_rate=(len(rows) - 1) / inference_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
