"""Pose data: skeletons, keypoint tracks, person masks and keypoint files."""
