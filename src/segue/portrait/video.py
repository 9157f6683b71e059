"""The portrait pipeline: from speech to per-frame parameters, and from those to a video file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import repeat

from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.core.parallel import map_in_order, prefetch_items
from segue.core.progress import report_progress
from segue.media.audio import AudioStream
from segue.media.frame import Frame
from segue.media.writer import RawAudio, write_video
from segue.portrait import speech_features
from segue.portrait.animation import build_expressions, generate_head_poses
from segue.portrait.face import Expression
from segue.portrait.model import FaceModel
from segue.portrait.mouth_retrieval import MouthRetriever
from segue.portrait.mouth_texture import MouthTexture, build_mouth_texture
from segue.portrait.speech_features import FRAME_RATE_HZ, STEPS_PER_FRAME
from segue.portrait.warping import FaceWarper, HeadPose
from segue.rendering.proxy import read_audio_blocks
from segue.rendering.video import SYNTHETIC_FRAMES_COMMENT

_COMMENT = f"Synthetic: a still picture was animated to this sound. {SYNTHETIC_FRAMES_COMMENT}"


@dataclass(frozen=True, eq=False)
class AnimationPlan:
    """The speech features, and an expression and head pose for each video frame."""

    features: Array
    expressions: Sequence[Expression]
    heads: Sequence[HeadPose | None]
    has_speech: bool


@dataclass(frozen=True)
class FaceAnimator:
    """One portrait's renderer and networks, and optionally a performer's mouth."""

    warper: FaceWarper
    model: FaceModel
    retriever: MouthRetriever | None = None

    def plan_frames(self, speech: AudioStream, *, is_still: bool) -> AnimationPlan:
        """Plan every frame at `FRAME_RATE_HZ`. `is_still` disables blinks and head motion."""
        frame_count = max(1, math.ceil(speech.end * FRAME_RATE_HZ))
        spectra = speech_features.read_spectra(speech, frame_count)
        features = speech_features.compute_features(spectra)
        activity, mouth = speech_features.detect_speech(spectra), self.model.predict_mouth(features)
        mouth = self.retriever.blend_mouth(mouth, speech) if self.retriever else mouth
        expressions = build_expressions(mouth, activity, has_blinks=not is_still)
        energy = features[-1, ::STEPS_PER_FRAME]
        heads = [None] * frame_count if is_still else generate_head_poses(energy, activity)
        return AnimationPlan(features, expressions, heads, bool(activity.any()))

    def iter_textures(self, plan: AnimationPlan) -> Iterator[MouthTexture | None]:
        """Yield each frame's retrieved texture, else a generated one; None for a closed mouth."""
        crop, expressions, retriever = self.warper.crop, plan.expressions, self.retriever
        patches = enumerate(self.model.generate_patches(crop, expressions, plan.features))
        textures = retriever.retrieve_textures(expressions, crop) if retriever else repeat(None)
        for index, (expression, texture) in enumerate(zip(expressions, textures, strict=False)):
            if texture is None and expression.lip_gap > 0:
                # The generator is autoregressive, so it first processes the frames it skipped.
                patch = next(patch for position, patch in patches if position == index)
                assert patch is not None
                texture = build_mouth_texture(patch, expression, crop, self.warper.face.unit_px)
            yield texture

    def render_video(
        self, plan: AnimationPlan, speech: AudioStream, path: PathLike, crf: int
    ) -> None:
        """Write the video with its `speech` to `path`, tagged as synthetic."""

        def render_frame(item: tuple[int, MouthTexture | None]) -> Frame:
            index, texture = item
            frame = self.warper.render_frame(plan.expressions[index], texture, plan.heads[index])
            return replace(frame, time=Fraction(index, FRAME_RATE_HZ))

        frames = map_in_order(render_frame, prefetch_items(enumerate(self.iter_textures(plan))))
        frames = report_progress(frames, "Animating", total=len(plan.expressions))
        audio = [RawAudio(speech.format, read_audio_blocks(speech, speech.format, speech.end))]
        rate, tags = Fraction(FRAME_RATE_HZ), {"comment": _COMMENT}
        write_video(path, frames, frame_rate=rate, audio_streams=audio, crf=crf, metadata=tags)
