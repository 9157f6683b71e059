"""Validation of each component of a performer on gaps in held-out frames."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.regions import FULL_FRAME_BOX, crop_frame
from segue.media.frame import Frame
from segue.performer.features import compute_thumbnail
from segue.performer.model import ComponentWeights, MotionDatabase, Performer
from segue.performer.motion import WINDOW_FRAMES, interpolate_gap
from segue.performer.retrieval import compute_squared_distances
from segue.performer.training.dataset import PerformerDataset, sample_gap

_GAP_COUNT, _GAP_LENGTH_BOUNDS = 160, (9, 17)
# A component's squared error must be below these fractions of the baseline's, and of its own with
# shuffled audio.
_MAX_BASELINE_RATIO, _MAX_SHUFFLED_RATIO = 0.8, 0.9
# In eye distances. Less variation in the lip opening is tracker noise, not movement.
_MIN_LIP_OPENING_STD = 0.012
_MIN_RETRIEVAL_GAP_COUNT = 12
_GENERATED_FRAME_COUNT, _MIN_SHARPNESS_RATIO = 24, 0.8
_NOVELTY_MARGIN, _MIN_NOVELTY_THRESHOLD = 1.5, 0.3


class ComponentScore(NamedTuple):
    """The validation result of one component."""

    error_ratio: float
    """Its RMS error over the baseline's: linear interpolation, or the nearest real frame."""
    shuffled_error_ratio: float | None
    """The same with the audio of other windows, if that was tested."""
    weight: float
    """How much bridges use it, from 0 (it failed) to 1."""


def validate_performer(
    dataset: PerformerDataset, performer: Performer
) -> tuple[ComponentWeights, dict[str, ComponentScore]]:
    """Return the weights that validation supports, and the score of each component tested.

    The components are `body`, `mouth`, `retrieval` and `generator`. One is not tested if there is
    too little data for it, or if it depends on one that failed.
    """
    database, groups = performer.database, performer.database.groups
    starts = dataset.find_window_starts(validation=True)
    thumbnails = dataset.source.thumbnails[dataset.is_validation if len(starts) else slice(None)]
    thumbnails = thumbnails[:: len(thumbnails) // 500 + 1].astype(np.float32)
    novelty = _NOVELTY_MARGIN * np.percentile(database.compute_novelty_scores(thumbnails), 95)
    weights = ComponentWeights(max_novelty_score=float(max(novelty, _MIN_NOVELTY_THRESHOLD)))
    if not dataset.has_enough_validation_frames:
        return weights, {}
    validator = _Validator(dataset, database, starts)
    scores = {"body": validator.score_prediction(groups.body)}
    weights.body, weights.use_context = scores["body"].weight, validator.use_context
    is_mouth_visible = np.isfinite(np.vstack(validator.targets)[:, groups.mouth]).any()
    if is_mouth_visible and np.nanstd(dataset.source.mouths[:, 0]) > _MIN_LIP_OPENING_STD:
        scores["mouth"] = validator.score_mouths()
        weights.mouth = scores["mouth"].weight
    if weights.body:
        weights.appearance = validator.score_prediction(groups.appearance).weight
        scores["retrieval"] = validator.score_retrieval(weights)
        weights.use_retrieval = scores["retrieval"].weight > 0
    if weights.use_retrieval:
        scores["generator"], weights.generation_threshold = validator.score_generator(performer)
    return weights, scores


class _Validator:
    """Random gaps in windows of validation frames, and the trajectories predicted for them."""

    def __init__(self, dataset: PerformerDataset, database: MotionDatabase, starts: Array) -> None:
        self._dataset, self._database, rng = dataset, database, np.random.default_rng(0)
        self._exclusion_costs = np.where(dataset.is_validation, np.inf, 0).astype(np.float32)
        self._windows = rng.choice(starts, _GAP_COUNT)[:, None] + np.arange(WINDOW_FRAMES)
        gaps = [sample_gap(rng, *_GAP_LENGTH_BOUNDS) for _ in self._windows]
        columns, mfccs = database.groups.context_columns, dataset.source.mfccs[self._windows]
        features = database.features[self._windows][..., columns]
        self.targets = [features[index, gap] for index, gap in enumerate(gaps)]
        self._ends = [features[index, [gap.start - 1, gap.stop]] for index, gap in enumerate(gaps)]
        self._baselines = list(map(interpolate_gap, self._ends, map(len, gaps), strict=True))
        predict = partial(database.predict_motion, features=features, gaps=gaps)
        variants = {flag: predict(mfccs, use_context=flag) for flag in (True, False)}
        self.use_context = min(variants, key=lambda key: self._compute_mse(variants[key], columns))
        self._predicted = variants[self.use_context]
        self._shuffled = predict(np.roll(mfccs, 1, axis=0), use_context=self.use_context)

    def score_prediction(self, columns: slice) -> ComponentScore:
        """Score `columns`. The weight is the least-squares blend of baseline and prediction."""
        baseline = np.vstack(self._baselines)[:, columns]
        offsets = np.vstack(self._predicted)[:, columns] - baseline
        expected = np.vstack(self.targets)[:, columns] - baseline
        weight = float(np.clip(np.sum(offsets * expected) / (np.sum(offsets**2) + 1e-9), 0, 1))
        variants = self._predicted, self._baselines, self._shuffled
        return _build_score(*(self._compute_mse(v, columns) for v in variants), weight=weight)

    def score_mouths(self) -> ComponentScore:
        """Score the real mouths that are retrieved for the predictions, not the predictions."""
        database, costs = self._database, self._exclusion_costs
        poses = database.poses[self._windows[:, WINDOW_FRAMES // 2], :, :2]

        def retrieve_features(trajectories: list[Array]) -> list[Array]:
            pairs = zip(trajectories, poses, strict=True)
            return [database.features[database.retrieve_mouths(*pair, costs)] for pair in pairs]

        predicted, shuffled = map(retrieve_features, (self._predicted, self._shuffled))
        variants = predicted, self._baselines, shuffled
        return _build_score(*(self._compute_mse(v, database.groups.mouth) for v in variants))

    def score_retrieval(self, weights: ComponentWeights) -> ComponentScore:
        """Score frame retrieval on the gaps in which a bridge would use it."""
        database, errors = self._database, []
        examples = zip(self._predicted, self._ends, self.targets, self._baselines, strict=True)
        for prediction, ends, target, baseline in examples:
            trajectory = database.apply_weights(prediction, ends, weights)
            indices, distances = database.retrieve_frames(trajectory, ends, self._exclusion_costs)
            if database.is_closer_than_interpolation(trajectory, ends, distances.mean()):
                error = database.compute_retrieval_distances(indices, target).sum()
                residuals = (baseline - target)[:, database.groups.retrieval_columns]
                errors.append([error, np.sum(residuals**2)])
        if len(errors) < _MIN_RETRIEVAL_GAP_COUNT:
            return ComponentScore(1, None, 0)
        return _build_score(*np.sum(errors, axis=0).tolist())

    def score_generator(self, performer: Performer) -> tuple[ComponentScore, float | None]:
        """Score the generator against the nearest training frame, on the frames farthest from any.

        Also returns the generation threshold, which is None if the generator fails.
        """
        database, indices = self._database, np.unique(self._windows)[::3]
        features, columns = database.features, database.groups.retrieval_columns
        distances = compute_squared_distances(features[indices, columns], features[:, columns])
        distances += self._exclusion_costs
        farthest = np.sort(np.argsort(-distances.min(axis=1))[:_GENERATED_FRAME_COUNT])
        indices, distances = indices[farthest].tolist(), distances[farthest]
        appearances = features[:, database.groups.appearance]
        residuals = appearances[distances.argmin(axis=1)] - appearances[indices]
        baseline_error, errors, sharpness = float(np.mean(np.sum(residuals**2, axis=1))), [], []
        for index, frame in zip(indices, performer.library.iter_frames(indices), strict=True):
            real = crop_frame(frame, database.box, 480)
            rgb = performer.generate_image(self._dataset.finite_features[index])
            generated = Frame.from_rgb(cv2.resize(rgb, real.format.size), real.format)
            thumbnail = compute_thumbnail(generated, FULL_FRAME_BOX)
            residual = database.projections["appearance"](thumbnail) - appearances[index]
            errors.append(np.sum(residual**2))
            lumas = generated.planes[0], real.planes[0]
            sharpness.append([np.abs(cv2.Laplacian(luma, cv2.CV_32F)).mean() for luma in lumas])
        # A blurred image is close to the target by any distance, but viewers notice it at once.
        is_sharp = bool(np.divide(*np.mean(sharpness, axis=0)) > _MIN_SHARPNESS_RATIO)
        score = _build_score(float(np.mean(errors)), baseline_error, weight=is_sharp)
        return score, float(np.median(distances.min(axis=1))) if score.weight else None

    def _compute_mse(self, trajectories: list[Array], columns: slice) -> float:
        """Return the mean squared distance from the targets in `columns`, ignoring NaN."""
        residuals = np.vstack(trajectories)[:, columns] - np.vstack(self.targets)[:, columns]
        return float(np.nansum(residuals**2)) / len(residuals)


def _build_score(
    error: float, baseline_error: float, shuffled_error: float | None = None, *, weight: float = 1
) -> ComponentScore:
    """Compare mean squared errors. The weight is 0 unless `error` is clearly the lowest."""

    def compute_ratio(squared_error: float) -> float:
        return round((squared_error / (baseline_error + 1e-9)) ** 0.5, 3)

    is_useful, shuffled_ratio = error < _MAX_BASELINE_RATIO * baseline_error, None
    if shuffled_error is not None:
        is_useful &= error < _MAX_SHUFFLED_RATIO * shuffled_error
        shuffled_ratio = compute_ratio(shuffled_error)
    return ComponentScore(compute_ratio(error), shuffled_ratio, float(round(weight * is_useful, 2)))
