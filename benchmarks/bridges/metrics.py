"""Perceptual metrics on ResNet-18 features: distance, ghosting, jump and motion.

The network is used only for evaluation, never by Segue. Images are uint8 RGB [H, W, 3].
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from torch.nn import functional

SCORED_FRAMES = 24
SIDE_PX = 192


@cache
def _load_weights():
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def _apply_layer(x, conv, norm, stride=1):
    weights = _load_weights()
    kernel = weights[f"{conv}.weight"]
    x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
    names = ("running_mean", "running_var", "weight", "bias")
    return functional.batch_norm(x, *(weights[f"{norm}.{name}"] for name in names))


def extract_features(images, box):
    """Return the first three stages' activations [N, C, H, W] in `box`, normalized along C."""
    batches = [_extract_batch(images[i : i + 4], box) for i in range(0, len(images), 4)]
    return [torch.cat(stage) for stage in zip(*batches, strict=True)]


@torch.no_grad()
def _extract_batch(images, box):
    crops = [cv2.resize(i[box], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for i in images]
    x = (np.array(crops) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    x = torch.from_numpy(x).float().permute(0, 3, 1, 2)
    x = functional.max_pool2d(_apply_layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    stages = []
    for stage in (1, 2, 3):
        for block in (0, 1):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            y = _apply_layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
            if stride == 2:
                x = _apply_layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = (x + _apply_layer(y, f"{name}.conv2", f"{name}.bn2")).relu()
        stages.append(functional.normalize(x, dim=1))
    return stages


def find_motion_box(images):
    """Return the row and column slices of the padded box around the pixels that vary most."""
    grays = np.array([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images], np.float32)
    deviation = cv2.GaussianBlur(grays.std(axis=0), (0, 0), 3)
    coordinates = np.nonzero(deviation >= deviation.max() / 4)
    limits = (np.percentile(axis, [1, 99]).astype(int) for axis in coordinates)
    return tuple(slice(max(0, low - 16), high + 17) for low, high in limits)


def compute_distances(first, second):
    """Return the distance [N] between two results of `extract_features`, frame by frame."""
    pairs = zip(first, second, strict=True)
    return np.mean([((a - b) ** 2).sum(1).mean((1, 2)).numpy() for a, b in pairs], axis=0)


def compute_frame_deltas(stages):
    return compute_distances([stage[1:] for stage in stages], [stage[:-1] for stage in stages])


def build_patches(stages):
    """Return [frames, positions, channels]: stage 1, pooled, concatenated with stage 2."""
    features = torch.cat([functional.avg_pool2d(stages[0], 2), stages[1]], dim=1)
    return features.flatten(2).transpose(1, 2).contiguous()


def compute_novelty(patches, bank):
    """Return the mean squared distance of a frame's worst 5% of `patches` to `bank`'s nearest."""
    count = round(0.05 * len(patches))
    # The patches at the same position give an upper bound, so few need a search of the whole bank.
    nearest = ((bank - patches) ** 2).sum(2).min(0).values
    keys = bank.flatten(0, 1)
    key_norms = (keys**2).sum(1)
    is_searched = torch.zeros(len(nearest), dtype=torch.bool)
    while not is_searched[nearest.topk(count).indices].all():
        batch = nearest.masked_fill(is_searched, -1).topk(2 * count).indices
        queries = patches[batch]
        minima = torch.addmm(key_norms, queries, keys.T, alpha=-2).min(1).values
        nearest[batch] = (minima + (queries**2).sum(1)).clamp(min=0)
        is_searched[batch] = True
    return float(nearest.topk(count).values.mean())


@dataclass(frozen=True)
class CutScores:
    """Ratios to the source video, so 1 is indistinguishable from it."""

    ghosting: float
    """Novelty against a bank of every fourth frame of the clip, without the scored frames."""
    full_bank_ghosting: float
    """With the scored frames too. The hard cut then matches itself, so ratios are far larger."""
    max_frame_delta: float
    motion_ratio: float

    def is_smooth(self, baseline):
        is_continuous = self.max_frame_delta <= max(1.5, baseline.max_frame_delta)
        return is_continuous and self.motion_ratio >= 0.5


class CutScorer:
    """Scores the 24 frames around the cut that results from dropping `removed` from `images`."""

    def __init__(self, images, removed):
        hard_cut = [images[index] for index in list_scored_indices(removed)]
        self.box = find_motion_box(hard_cut)
        bank = build_patches(extract_features(images[::4], self.box))
        is_unscored = ~np.isin(np.arange(0, len(images), 4), list_scored_indices(removed))
        self.banks = bank[torch.from_numpy(is_unscored)], bank
        sides = (images[max(0, edge - 20) : edge + 20] for edge in (removed.start, removed.stop))
        deltas = [compute_frame_deltas(extract_features(side, self.box)) for side in sides]
        *novelties, _, motion = self._measure_images(hard_cut)
        self.units = np.array([*novelties, np.percentile(np.concatenate(deltas), 90), motion])

    def _measure_images(self, images):
        stages = extract_features(images, self.box)
        frames, deltas = build_patches(stages), compute_frame_deltas(stages)
        novelty = [[compute_novelty(patches, bank) for patches in frames] for bank in self.banks]
        return np.array([*np.sort(novelty)[:, -5:].mean(1), deltas.max(), np.median(deltas[7:16])])

    def score_images(self, images):
        return CutScores(*(self._measure_images(images) / self.units).tolist())


def list_scored_indices(removed):
    """Return the indices of the source frames that a hard cut plays around the cut."""
    half = SCORED_FRAMES // 2
    return [*range(removed.start - half, removed.start), *range(removed.stop, removed.stop + half)]


def compute_gap_distances(ground_truth, results):
    """Return the mean distance of each image sequence in `results` from `ground_truth`."""
    box = find_motion_box(ground_truth)
    expected = extract_features(ground_truth, box)
    return [float(compute_distances(expected, extract_features(r, box)).mean()) for r in results]
