"""Short training runs of each face network variant: `python -m benchmarks.portraits.ablations`."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.common import DATA_DIRECTORY, format_table
from benchmarks.portraits.splits import HELD_OUT_GRID
from segue.portrait.speech_features import compute_features
from segue.portrait.training.config import FaceModelConfig
from segue.portrait.training.generator_dataset import build_mouth_dataset
from segue.portrait.training.generator_trainer import train_generator
from segue.portrait.training.speech_network import train_speech_network
from segue.portrait.training.utterances import read_video_utterances, split_by_speaker

STEPS = 500
VARIANTS = {
    "Heatmaps (default)": FaceModelConfig(),
    "Flow": FaceModelConfig(guide="flow"),
    "No heatmaps or flow": FaceModelConfig(guide="none"),
    "No pitch or energy": FaceModelConfig(use_prosody=False),
    "Concatenation": FaceModelConfig(use_adaptive_norm=False),
    "Partial convolution": FaceModelConfig(image_encoder="partial"),
    "Attention": FaceModelConfig(image_encoder="attention"),
    "LSTM": FaceModelConfig(audio_encoder="lstm"),
}


@torch.no_grad()
def measure_mouth_psnr(generator, dataset):
    """Return the PSNR of the luma between the lips, with the face's reference luma as the peak."""
    rng, squared_error, area = np.random.default_rng(0), 0, 0
    for examples in dataset:
        indices = range(0, len(examples.mouth_shapes), 3)
        batch = [examples.sample_example(index, "none", rng) for index in indices]
        *inputs, target, _ = (torch.tensor(np.stack(column)) for column in zip(*batch, strict=True))
        error, mask = (generator(*inputs)[0] - target)[:, 0], inputs[1][:, 0]
        squared_error += (error**2 * mask).sum().item()
        area += mask.sum().item()
    return -10 * np.log10(squared_error / area)


@torch.no_grad()
def measure_gap_correlation(network, utterances):
    correlations = []
    for utterance in utterances:
        lip_gap = network(torch.tensor(compute_features(utterance.spectra))[None])[0, 0]
        correlations.append(np.corrcoef(lip_gap, utterance.mouth[:, 0])[0, 1])
    return np.mean(correlations)


def main():
    utterances = read_video_utterances(DATA_DIRECTORY / "grid")
    training_set, validation_set = split_by_speaker(utterances, HELD_OUT_GRID)
    training_mouths, validation_mouths = map(build_mouth_dataset, (training_set, validation_set))
    rows = []
    for name, config in VARIANTS.items():
        generator = train_generator(training_mouths, replace(config, steps=STEPS))
        rows.append((name, measure_mouth_psnr(generator, validation_mouths)))
    print(format_table(["Generator", "PSNR inside the mouth"], rows), "\n")
    rows = []
    for name, use_prosody in (("Default", True), ("No pitch or energy", False)):
        config = FaceModelConfig(use_prosody=use_prosody, steps=STEPS)
        network = train_speech_network(training_set, config)
        rows.append((name, measure_gap_correlation(network, validation_set)))
    print(format_table(["Speech network", "Correlation with the tracked gap"], rows))


if __name__ == "__main__":
    main()
