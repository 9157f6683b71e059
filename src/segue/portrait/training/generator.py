"""The portrait paper's predictor and generator, applied to the mouth interior."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from segue.portrait.crop import CROP_PX, HISTORY_FRAMES, MOUTH_ROI
from segue.portrait.speech_features import MEL_COUNT, PROSODY_ROWS, STEPS_PER_FRAME, WINDOW_STEPS
from segue.portrait.training import normalization
from segue.portrait.training.config import FaceModelConfig
from segue.training.layers import create_conv

_GUIDE_CHANNELS = {"heatmaps": 15, "flow": 2, "none": 0}
_WIDTH, _CONDITION_WIDTH, _PREDICTOR_WIDTH, _MEL_WIDTH = 32, 16, 32, 8
_BLOCK_COUNT = 2
_CENTER_STEPS = slice((WINDOW_STEPS - STEPS_PER_FRAME) // 2, (WINDOW_STEPS + STEPS_PER_FRAME) // 2)


class Hourglass(nn.Module):
    """Newell's hourglass: `depth` levels of down- and upsampling, with skip connections."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.down = create_conv(width, width, stride=2)
        self.inner = Hourglass(width, depth - 1) if depth > 1 else create_conv(width, width)
        self.up = create_conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        inner = functional.interpolate(self.inner(self.down(features)), scale_factor=2.0)
        return self.up(features + inner)


class GuidePredictor(nn.Module):
    """Predicts a frame's heatmaps or flow from five previous frames and its 256 mel features."""

    def __init__(self, channels: int, width: int = _PREDICTOR_WIDTH) -> None:
        super().__init__()
        self.mel_projection = nn.Linear(MEL_COUNT * STEPS_PER_FRAME, _MEL_WIDTH)
        self.stem = nn.Sequential(nn.Conv2d(HISTORY_FRAMES, width // 2, 4, 2, 1), nn.ReLU())
        self.fusion = nn.Sequential(nn.Conv2d(width // 2 + _MEL_WIDTH, width, 4, 2, 1), nn.ReLU())
        self.hourglass = Hourglass(width, depth=2)
        self.head = nn.Sequential(nn.Conv2d(width, 4 * channels, 1), nn.PixelShuffle(2))

    def forward(self, history: Tensor, mel: Tensor) -> Tensor:
        video = self.stem(2 * history - 2)
        audio = self.mel_projection(mel.flatten(1))[..., None, None]
        features = self.fusion(torch.cat([video, audio.expand(-1, -1, *video.shape[2:])], dim=1))
        guide = self.head(self.hourglass(features))
        return functional.interpolate(guide, size=(CROP_PX, CROP_PX), mode="bilinear")


class ClassActivation(nn.Module):
    """Weights channels by a linear open-mouth classifier on their average and max pooling."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.class_weights = nn.Parameter(torch.ones(2, width, 1, 1))
        self.bias = nn.Parameter(torch.zeros(1))
        self.merge = nn.Conv2d(2 * width, width, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weighted features, and the logit [N] that the mouth is open."""
        by_mean, by_max = features * self.class_weights[0], features * self.class_weights[1]
        maxima = features.amax(dim=(2, 3), keepdim=True) * self.class_weights[1]
        logit = by_mean.mean(dim=(1, 2, 3)) + maxima.mean(dim=(1, 2, 3)) + self.bias
        return self.merge(torch.cat([by_mean, by_max], dim=1)), logit


class MouthGenerator(nn.Module):
    """The guide predictor and the generator, which are trained jointly."""

    def __init__(self, config: FaceModelConfig) -> None:
        super().__init__()
        guide_channels = _GUIDE_CHANNELS[config.guide]
        self.predictor = GuidePredictor(guide_channels) if guide_channels else None
        self.image_encoders = nn.ModuleList(
            normalization.build_image_encoder(config.image_encoder, channels, _CONDITION_WIDTH)
            for channels in filter(None, (3, guide_channels))
        )
        self.audio_rows = [slice(0, MEL_COUNT), *(PROSODY_ROWS if config.use_prosody else ())]
        self.audio_encoders = nn.ModuleList(
            normalization.AudioEncoder(config.audio_encoder, channels, _CONDITION_WIDTH)
            for channels in (rows.stop - rows.start for rows in self.audio_rows)
        )
        strided, dilated = nn.Conv2d(3, _WIDTH, 4, 2, 1), nn.Conv2d(_WIDTH, _WIDTH, 3, 1, 2, 2)
        self.shape_encoder = nn.Sequential(strided, nn.ReLU(), dilated, nn.ReLU())
        self.class_activation = ClassActivation(_WIDTH)
        is_adaptive = config.use_adaptive_norm
        norm = normalization.AdaptiveNorm if is_adaptive else normalization.ConcatenatedNorm
        condition_count = len(self.image_encoders) + len(self.audio_encoders)
        self.norms = nn.ModuleList(
            norm(_WIDTH, condition_count, _CONDITION_WIDTH) for _ in range(2 * _BLOCK_COUNT)
        )
        self.convolutions = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 3, 1, 1) for _ in self.norms)
        self.bottleneck = nn.Sequential(nn.Conv2d(_WIDTH, _WIDTH // 2, 1), nn.ReLU())
        hidden_layer = nn.Conv2d(_WIDTH // 2 + 3, _WIDTH // 2, 3, 1, 1)
        self.decoder = nn.Sequential(hidden_layer, nn.ReLU(), nn.Conv2d(_WIDTH // 2, 3, 1))

    def forward(
        self, portrait: Tensor, mouth_shape: Tensor, history: Tensor, audio: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the patch [N, 3, h, w], the guide (`history` if none), and the open-mouth logit.

        `portrait` and `mouth_shape` are [N, 3, h, w] in `MOUTH_ROI`, `history` is luma
        [N, HISTORY_FRAMES, CROP_PX, CROP_PX], and `audio` is from `slice_windows`.
        """
        inputs, guide = [portrait - 1], history
        if self.predictor:
            guide = self.predictor(history, audio[:, :MEL_COUNT, _CENTER_STEPS])
            inputs.append(guide[MOUTH_ROI])
        inputs += [audio[:, rows] for rows in self.audio_rows]
        encoders = *self.image_encoders, *self.audio_encoders
        conditions = [encoder(tensor) for encoder, tensor in zip(encoders, inputs, strict=True)]
        features, logit = self.class_activation(self.shape_encoder(mouth_shape))
        for block_index in range(_BLOCK_COUNT):
            residual = features
            for index in (2 * block_index, 2 * block_index + 1):
                residual = self.convolutions[index](self.norms[index](residual, conditions).relu())
            features = features + residual
        features = self.bottleneck(features)
        features = functional.interpolate(features, scale_factor=2.0, mode="bilinear")
        return self.decoder(torch.cat([features, mouth_shape], dim=1)) + 0.6, guide, logit
