"""A performer dataset with exact ground truth, built without tracking."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from segue.body.skeleton import BODY
from segue.imaging.regions import FULL_FRAME_BOX
from segue.media.frame import Frame
from segue.media.video import open_video
from segue.media.writer import write_video
from segue.performer.features import compute_mouth_features, compute_thumbnail
from segue.performer.mfcc import MFCC_COUNT
from segue.performer.training.dataset import build_dataset
from segue.performer.training.extraction import DETAIL_JOINTS, PerformerFeatures

FRAME_COUNT, SIDE_PX = 1260, 64


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Return a video of a white disc that follows the left wrist, whose (x, y) are MFCCs 1-2."""
    rng = np.random.default_rng(0)
    motion = gaussian_filter1d(rng.normal(size=(FRAME_COUNT, 2)), 3, axis=0)
    wrists = 0.5 + 0.35 * np.tanh(motion / motion.std() / 1.5)
    keypoints = np.zeros((FRAME_COUNT, len(BODY + DETAIL_JOINTS), 3), np.float32)
    keypoints[:, BODY.index("left_elbow")] = 0.5, 0.95, 1
    keypoints[:, BODY.index("left_wrist")] = np.column_stack([wrists, np.ones(FRAME_COUNT)])
    mfccs = np.zeros((FRAME_COUNT, MFCC_COUNT), np.float32)
    mfccs[:, 1:3] = 10 * wrists
    y, x = (np.mgrid[:SIDE_PX, :SIDE_PX, :1][:2] + 0.5) / SIDE_PX
    discs = (np.hypot(x - wrist[0], y - wrist[1]) < 0.12 for wrist in wrists)
    frames = [
        Frame.from_rgb(np.where(disc, 255, [40, 60, 90]).astype(np.uint8), time=Fraction(index, 30))
        for index, disc in enumerate(discs)
    ]
    path = tmp_path_factory.mktemp("performer") / "library.mp4"
    write_video(path, frames, frame_rate=Fraction(30), crf=10)
    source = PerformerFeatures(
        library=open_video(path),
        box=FULL_FRAME_BOX,
        segment_ids=np.zeros(FRAME_COUNT, int),
        mfccs=mfccs,
        keypoints=keypoints,
        thumbnails=np.array([compute_thumbnail(frame, FULL_FRAME_BOX) for frame in frames]),
        mouths=np.array([compute_mouth_features(frame, None) for frame in frames]),
    )
    return build_dataset(source)
