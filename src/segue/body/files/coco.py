"""COCO keypoint JSON parsing: an annotation file, or a result list such as AlphaPose's."""

import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from segue.body.files.linking import PoseRecord, PoseTable, parse_triples
from segue.body.skeleton import COCO_17

_Number = float | None


class _Annotation(BaseModel):
    image_id: int | str
    keypoints: list[_Number] | list[tuple[_Number, _Number, _Number]] | None = None
    """Missing or empty in an annotation that has only a bounding box."""
    identity: Any = Field(None, validation_alias=AliasChoices("track_id", "idx"))


class _Image(BaseModel):
    id: int | str
    file_name: str = ""
    frame_id: int | None = None


class _Category(BaseModel):
    keypoints: list[str] = []


class _Dataset(BaseModel):
    annotations: list[_Annotation]
    images: list[_Image] = []
    categories: list[_Category] = []


def parse_coco(document: object) -> PoseTable:
    """Parse a decoded JSON document. Raise `ValueError` if it is malformed."""
    if isinstance(document, list):
        dataset = _Dataset(annotations=TypeAdapter(list[_Annotation]).validate_python(document))
    else:
        dataset = _Dataset.model_validate(document)
    frame_indices = _map_frame_indices(dataset)
    annotations = [annotation for annotation in dataset.annotations if annotation.keypoints]
    if dataset.annotations and not annotations:
        raise ValueError("no annotation has keypoints. Export it with a pose estimator's results")
    records = []
    for annotation in annotations:
        if (frame_index := frame_indices.get(str(annotation.image_id))) is None:
            raise ValueError(f"image_id {annotation.image_id} has keypoints but is not in images")
        identity = None if annotation.identity in (None, -1) else str(annotation.identity)
        numbers = np.ravel(np.array(annotation.keypoints, float)).tolist()
        records.append(PoseRecord(frame_index, parse_triples(numbers, frame_index), identity))
    flags = {value for record in records for value in record.values[:, 2].tolist()}
    if 2 in flags and flags <= {0, 1, 2}:
        # Convert the visibility flags absent (0), occluded (1) and visible (2) to confidences.
        records = [replace(record, values=record.values * (1, 1, 0.5)) for record in records]
    frame_count = max(frame_indices.values(), default=-1) + 1
    return PoseTable(records, frame_count, joints=_find_joint_names(dataset, records))


def _map_frame_indices(dataset: _Dataset) -> dict[str, int]:
    """Return frame indices by image ID. An `images` list is shifted to start at 0."""
    if not dataset.images:
        image_ids = (annotation.image_id for annotation in dataset.annotations)
        return {str(image_id): _parse_frame_number(image_id) for image_id in image_ids}
    numbers = {str(image.id): _get_frame_number(image) for image in dataset.images}
    if len(set(numbers.values())) < len(numbers):
        raise ValueError("several images have the same frame number. Export each video separately")
    first = min(numbers.values())
    return {image_id: number - first for image_id, number in numbers.items()}


def _get_frame_number(image: _Image) -> int:
    if image.frame_id is not None:
        return image.frame_id
    has_digits = re.search(r"\d", PurePath(image.file_name).stem)
    return _parse_frame_number(image.file_name if has_digits else image.id)


def _parse_frame_number(name: int | str) -> int:
    numbers = re.findall(r"\d+", PurePath(str(name)).stem)
    if not numbers:
        raise ValueError(f"the image '{name}' has no frame number. Name images 0.jpg, 1.jpg, ...")
    return int(numbers[-1])


def _find_joint_names(dataset: _Dataset, records: list[PoseRecord]) -> tuple[str, ...] | None:
    """Return a category's joint names, if they include COCO's limb joints and match `records`."""
    for category in dataset.categories:
        names = tuple(re.sub(r"[ -]", "_", name.strip().lower()) for name in category.keypoints)
        has_limbs = set(names) >= set(COCO_17[5:])
        if has_limbs and any(len(record.values) == len(names) for record in records):
            return names
    return None
