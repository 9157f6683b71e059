"""The face networks: their layers, their training, their stored names and the bundled weights."""

from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import onnx
import pytest
import torch

import segue
from segue.inference.onnx import OnnxModel
from segue.media.frame import Frame
from segue.portrait import speech_features
from segue.portrait.face import Expression, Face
from segue.portrait.face_detection import find_faces
from segue.portrait.model import FaceModel
from segue.portrait.speech_features import FEATURE_COUNT, SAMPLE_RATE_HZ, WINDOW_STEPS
from segue.portrait.training import trainer
from segue.portrait.training.config import FaceModelConfig
from segue.portrait.training.generator import MouthGenerator
from segue.portrait.training.generator_dataset import build_mouth_dataset
from segue.portrait.training.normalization import AdaptiveNorm, PartialConvolution
from segue.portrait.training.utterances import read_video_utterances
from segue.portrait.video import FaceAnimator
from segue.portrait.warping import FaceWarper
from segue.synthetic import Portrait, Voice

BUNDLED_DIRECTORY = Path(segue.__file__).parent / "portrait"
CONFIGS = [
    FaceModelConfig(),
    FaceModelConfig(guide="flow", image_encoder="partial", audio_encoder="lstm"),
    FaceModelConfig(image_encoder="attention", use_prosody=False),
    FaceModelConfig(guide="none", use_adaptive_norm=False),
]


@pytest.fixture(scope="module")
def warper():
    frame = Frame.from_rgb(Portrait().picture())
    return FaceWarper(frame, Face(find_faces(frame)[0]))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Return a directory with face.png, and audio and videos/ of the speakers ana and ben."""
    directory = tmp_path_factory.mktemp("corpus")
    portrait = Portrait(256).write(directory / "face.png")
    for speaker, phonemes in (("ana", ".amaoumena."), ("ben", ".omiawama.")):
        (directory / "videos" / speaker).mkdir(parents=True)
        speech = Voice(phonemes).write(directory / f"{speaker}.wav")
        segue.animate(portrait, speech, directory / "videos" / speaker / "speech.mp4")
    return directory


@pytest.fixture(scope="module")
def training_run(corpus):
    """Train on ana. Return the report, the model directory and the checkpoints' last content."""
    directory, checkpoints, export_face_model = corpus / "model", {}, trainer.export_face_model

    def read_checkpoints_and_export(*arguments):
        for path in directory.glob("*.checkpoint.npz"):
            with np.load(path) as file:
                checkpoints[path.name] = dict(file)
        return export_face_model(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "export_face_model", read_checkpoints_and_export)
        report = segue.train("face", corpus / "videos", directory, steps=60, hold_out="ben")
    return SimpleNamespace(report=report, directory=directory, checkpoints=checkpoints)


@pytest.fixture(scope="module")
def validation_batch(corpus):
    """Return ben's frames: the four generator inputs, then the target patches."""
    (examples,) = build_mouth_dataset(read_video_utterances(corpus / "videos" / "ben"))
    rng, indices = np.random.default_rng(0), range(len(examples.mouth_shapes))
    batch = [examples.sample_example(index, "none", rng)[:5] for index in indices]
    return [np.stack(column) for column in zip(*batch, strict=True)]


def score_generator(directory, batch):
    """Return the relative RMS error, and the temporal correlation, of the luma between the lips.

    The error is relative to that of the best uniform color. The correlation excludes each pixel's
    mean over time, so it is 0 for any constant image.
    """
    generator, (*inputs, targets) = OnnxModel(directory / "painter.onnx"), batch
    patches = [generator(*(array[None] for array in row))[0] for row in zip(*inputs, strict=True)]
    is_outside = inputs[1][:, 0] < 0.5
    actual, expected = (np.ma.array(np.array(p)[:, 0], mask=is_outside) for p in (patches, targets))
    relative_error = np.sqrt(((actual - expected) ** 2).mean()) / expected.std()
    actual, expected = (luma - luma.mean(axis=0) for luma in (actual, expected))
    return relative_error, (actual * expected).mean() / (actual.std() * expected.std() + 1e-6)


@pytest.mark.parametrize("config", CONFIGS)
def test_generator_output_depends_on_every_parameter_and_used_input(config):
    torch.manual_seed(0)
    generator = MouthGenerator(config)
    shapes = (3, 32, 48), (3, 32, 48), (5, 96, 96), (FEATURE_COUNT, WINDOW_STEPS)
    inputs = [torch.rand(2, *shape, requires_grad=True) for shape in shapes]
    patch, guide, logit = generator(*inputs)
    assert patch.shape == (2, 3, 32, 48)
    assert guide.shape == (2, {"heatmaps": 15, "flow": 2, "none": 5}[config.guide], 96, 96)
    patch.square().sum().backward(retain_graph=True)
    portrait, mouth_shape, history, audio = (tensor.grad for tensor in inputs)
    assert portrait.any() and mouth_shape.any() and audio[:, :64].any()
    assert (history is not None) == (config.guide != "none")
    assert audio[:, 64:].any() == config.use_prosody
    logit.sum().backward()
    assert [name for name, tensor in generator.named_parameters() if not tensor.grad.any()] == []


def test_adaptive_norm_applies_the_weighted_sum_of_scales_and_shifts():
    norm = AdaptiveNorm(width=1, condition_count=2, condition_width=1)
    with torch.no_grad():
        norm.condition_logits[:] = torch.tensor([3.0, 1.0]).log()
        for layer, (scale, shift) in zip(norm.projections, [(4.0, 8.0), (-4.0, 4.0)], strict=True):
            layer.weight[:, 0, 0, 0], layer.bias[:] = torch.tensor([scale, shift]), 0
    conditions = [torch.ones(1, 1, 1, 2), torch.ones(1, 1, 1, 1)]
    output = norm(torch.tensor([[[[10.0, 30.0]]]]), conditions)
    # Weights of 0.75 and 0.25 give a scale of 1 + 2 and a shift of 7.
    assert output.flatten().tolist() == pytest.approx([7 - 3, 7 + 3], abs=1e-3)


def test_partial_convolution_compensates_for_zero_pixels():
    layer = PartialConvolution(1, 1, 3, 1, 1, bias=False)
    torch.nn.init.constant_(layer.weight, 1 / 9)
    image = torch.tensor([[2.0, 2, 0, 0, 0]] * 3)[None, None]
    assert layer(image)[0, 0, 1].tolist() == pytest.approx([2, 2, 2, 0, 0])


def test_bundled_generator_renders_teeth_above_a_darker_cavity(warper):
    expressions, features = [Expression(0.22, 0.1)] * 6, np.zeros((FEATURE_COUNT, 24), np.float32)
    *_, patch = FaceModel().generate_patches(warper.crop, expressions, features)
    row_lumas = patch[0, :, 18:30].mean(axis=1)
    assert row_lumas[8:10].mean() > 1.4 * row_lumas[11:13].mean()


def test_bundled_generator_follows_the_mouth_interior_over_time(validation_batch):
    _, correlation = score_generator(BUNDLED_DIRECTORY, validation_batch)
    assert correlation > 0.45


def test_generate_patches_does_not_drift_over_one_minute(warper):
    period = [Expression(lip_gap=0.1 + 0.09 * np.sin(index), jaw_drop=0.04) for index in range(25)]
    features = np.random.default_rng(0).normal(size=(FEATURE_COUNT, 100)).astype(np.float32)
    expressions = islice(cycle(period), 1500)
    patches = FaceModel().generate_patches(warper.crop, expressions, np.tile(features, 60))
    first, *_, last = islice(patches, 37, None, 25)
    assert np.abs(last - first).max() < 1e-3


@pytest.mark.parametrize(("missing_indices", "expected_call_count"), [([], 0), ([2, 5], 5)])
def test_iter_textures_runs_the_generator_only_up_to_the_last_missing_texture(
    warper, missing_indices, expected_call_count
):
    expressions = [Expression(lip_gap=0.02 * index) for index in range(10)]
    features = np.random.default_rng(0).normal(size=(FEATURE_COUNT, 40)).astype(np.float32)
    plan, model = SimpleNamespace(expressions=expressions, features=features), FaceModel()
    generated = list(FaceAnimator(warper, model).iter_textures(plan))
    retrieved = [None if index in (0, *missing_indices) else object() for index in range(10)]
    retriever = SimpleNamespace(retrieve_textures=lambda *_: retrieved)
    model._generator = Mock(wraps=model._generator)
    for index, texture in enumerate(FaceAnimator(warper, model, retriever).iter_textures(plan)):
        if index in missing_indices:
            assert np.array_equal(texture.yuv, generated[index].yuv)
        else:
            assert texture is retrieved[index]
    assert model._generator.call_count == expected_call_count


def test_speech_features_ignore_gain_and_do_not_detect_hum_as_speech():
    times_s, samples = np.arange(32_000) / SAMPLE_RATE_HZ, Voice(".ama.").samples()
    voice = np.interp(times_s * 22_050, np.arange(len(samples)), samples)
    hum = 0.1 * np.sin(2 * np.pi * 100 * times_s) + np.random.default_rng(0).normal(0, 0.01, 32_000)
    loud, quiet, noise = map(speech_features.compute_spectra, (voice, 0.1 * voice, hum))
    difference = speech_features.compute_features(loud) - speech_features.compute_features(quiet)
    assert np.abs(difference).mean() < 0.02
    assert speech_features.detect_speech(loud)[[5, 25, 49]].tolist() == [0, 1, 0]
    assert not speech_features.detect_speech(noise).any()


def test_bundled_models_total_less_than_25_mb():
    paths = [*BUNDLED_DIRECTORY.parent.rglob("*.onnx"), *BUNDLED_DIRECTORY.parent.rglob("*.tflite")]
    assert len(paths) == 8 and sum(path.stat().st_size for path in paths) < 25e6


def test_train_face_rejects_an_unknown_held_out_speaker(corpus, tmp_path):
    with pytest.raises(segue.SegueError, match="these speakers: ana, ben"):
        segue.train("face", corpus / "videos", tmp_path / "model", hold_out="cy")


def test_train_face_generalizes_to_a_held_out_speaker(training_run, validation_batch):
    assert training_run.report.speakers == 1 and training_run.report.held_out_correlation > 0.6
    relative_error, correlation = score_generator(training_run.directory, validation_batch)
    assert relative_error < 0.7 and correlation > 0.45


def test_train_face_writes_the_released_model_format(training_run, corpus, tmp_path):
    def describe_model(path):
        model = onnx.load(path)
        names = [value.name for value in (*model.graph.input, *model.graph.output)]
        return names, {entry.key: entry.value for entry in model.metadata_props}

    names = sorted(path.name for path in training_run.directory.iterdir())
    assert names == ["painter.onnx", "speech.onnx"]
    for name in names:
        expected = describe_model(BUNDLED_DIRECTORY / name)
        assert describe_model(training_run.directory / name) == expected
    inputs = corpus / "face.png", corpus / "ben.wav"
    assert segue.animate(*inputs, tmp_path / "out.mp4", model=training_run.directory).frames > 60


def test_train_face_writes_the_released_checkpoint_keys(training_run):
    expected_names = {
        "speech.checkpoint.npz": "bands blocks head merge tone",
        "painter.checkpoint.npz": "asks attend convolutions decode down encode enlarge evidence "
        "first head hear hourglass inner merge mixing norms pictures predictor second sounds up",
    }
    for file_name, names in expected_names.items():
        arrays = training_run.checkpoints[file_name]
        keys = [key.removeprefix("network0/") for key in arrays if key.startswith("network0/")]
        attributes = {name for key in keys for name in key.split(".") if not name.isdigit()}
        tensor_names = {"weight", "bias", "running_mean", "running_var", "num_batches_tracked"}
        assert attributes - tensor_names == set(names.split())
        assert str(arrays["recipe"]).startswith(
            "2 FaceDesign(guide='heatmaps', pictures='convolution', sounds='convolution', "
            "prosody=True, adaptive=True) 60 0 ["
        )
