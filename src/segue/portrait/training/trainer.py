"""Resumable training of both face networks into a model directory, and its validation."""

from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from segue.core.files import create_directory
from segue.portrait.model import MODEL_FILES, FaceModel
from segue.portrait.speech_features import compute_features
from segue.portrait.training.config import FaceModelConfig
from segue.portrait.training.export import export_face_model
from segue.portrait.training.generator_dataset import build_mouth_dataset
from segue.portrait.training.generator_trainer import train_generator
from segue.portrait.training.speech_network import train_speech_network
from segue.portrait.training.utterances import Utterance
from segue.training.checkpoint import Checkpoint

# Checkpoints store the config in this format, and module attributes under these names.
_RUN_KEY = "FaceDesign(guide={!r}, pictures={!r}, sounds={!r}, prosody={}, adaptive={}) {} {} {}"
_STORED_NAMES = {
    "mel_encoder": "bands",
    "prosody_encoder": "tone",
    "mel_projection": "hear",
    "stem": "first",
    "fusion": "second",
    "image_encoders": "pictures",
    "audio_encoders": "sounds",
    "shape_encoder": "encode",
    "class_activation": "attend",
    "class_weights": "evidence",
    "projections": "asks",
    "condition_logits": "mixing",
    "bottleneck": "enlarge",
    "decoder": "decode",
}


def train_face_model(
    directory: Path, videos: list[Utterance], voices: list[Utterance], config: FaceModelConfig
) -> int:
    """Train both networks, write them to `directory`, and return their total parameter count.

    Only the speech network uses `voices`. The generator trains for half of `config.steps`.
    """
    create_directory(directory)
    frame_counts = [len(utterance.expressions) for utterance in videos + voices]
    run_key = _RUN_KEY.format(*astuple(config), frame_counts)
    paths = [(directory / name).with_suffix(".checkpoint.npz") for name in MODEL_FILES]
    checkpoints = [Checkpoint(path, run_key, stored_names=_STORED_NAMES) for path in paths]
    speech_network = train_speech_network(videos + voices, config, checkpoints[0])
    generator_config = replace(config, steps=config.steps // 2 + 1)
    generator = train_generator(build_mouth_dataset(videos), generator_config, checkpoints[1])
    export_face_model(directory, speech_network, generator)
    for path in paths:
        path.unlink()
    return sum(tensor.numel() for tensor in (*speech_network.parameters(), *generator.parameters()))


def measure_lip_correlation(directory: Path, utterances: list[Utterance]) -> float | None:
    """Return the mean Pearson r of predicted and tracked lip gaps; None without `utterances`."""
    if not utterances:
        return None
    model, correlations = FaceModel(directory), []
    for utterance in utterances:
        predicted = model.predict_mouth(compute_features(utterance.spectra))
        correlations.append(np.corrcoef(predicted[:, 0], utterance.mouth[:, 0])[0, 1])
    return float(np.mean(correlations))
