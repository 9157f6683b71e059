"""Checkpoints: a training run's weights, optimizer state and loss curves in an `.npz` file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.npz import translate_numpy_errors

_FORMAT_VERSION = 2
# Stored keys: existing checkpoints resume only if these stay as they are.
_RUN_KEY, _PROGRESS_KEY = "recipe", "spent"
_CURVE_PREFIX, _NETWORK_PREFIX, _OPTIMIZER_PREFIX = "curve/", "network{}/", "optimiser{}/"

LossCurves = dict[str, list[float]]
"""Each loss term's value at every step, by name."""
Trainables = Sequence[tuple[nn.Module, torch.optim.Optimizer]]


@dataclass
class TrainingState:
    """The progress of a training run."""

    steps: int = 0
    seconds: float = 0.0
    curves: LossCurves = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint file of one training run."""

    path: Path
    run_key: str
    """Identifies the run's data and options. A file with another key is rejected."""
    save_interval_s: float = 15.0
    stored_names: Mapping[str, str] = field(default_factory=dict)
    """Maps `nn.Module` attribute names to the names in stored keys, where the two differ."""

    def save(self, trainables: Trainables, state: TrainingState) -> None:
        """Write `state` and each network's and optimizer's tensors, atomically."""
        arrays: dict[str, Array] = {_CURVE_PREFIX + k: np.array(v) for k, v in state.curves.items()}
        for index, (network, optimizer) in enumerate(trainables):
            for key, tensor in network.state_dict().items():
                arrays[self._get_stored_key(index, key)] = tensor.cpu().numpy()
            prefix = _OPTIMIZER_PREFIX.format(index)
            for parameter_index, tensors in optimizer.state_dict()["state"].items():
                for name, tensor in tensors.items():
                    arrays[f"{prefix}{parameter_index}/{name}"] = tensor.cpu().numpy()
        arrays[_RUN_KEY] = np.array(f"{_FORMAT_VERSION} {self.run_key}")
        arrays[_PROGRESS_KEY] = np.array([state.steps, state.seconds])
        with write_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def load(self, trainables: Trainables) -> TrainingState:
        """Restore the networks and optimizers in place. With no file, return the initial state.

        Raises `SegueError` if the file is corrupt or has another `run_key`.
        """
        if not self.path.exists():
            return TrainingState()
        arrays = self._read_arrays()
        for index, (network, optimizer) in enumerate(trainables):
            keys = {key: self._get_stored_key(index, key) for key in network.state_dict()}
            network.load_state_dict({key: torch.tensor(arrays[keys[key]]) for key in keys})
            state_dict = optimizer.state_dict()
            for key, array in _select_by_prefix(arrays, _OPTIMIZER_PREFIX.format(index)).items():
                parameter_index, name = key.split("/")
                state_dict["state"].setdefault(int(parameter_index), {})[name] = torch.tensor(array)
            optimizer.load_state_dict(state_dict)
        steps, seconds = arrays[_PROGRESS_KEY]
        curves = _select_by_prefix(arrays, _CURVE_PREFIX)
        return TrainingState(int(steps), float(seconds), {k: v.tolist() for k, v in curves.items()})

    def _read_arrays(self) -> dict[str, Array]:
        advice = "Delete it to restart training."
        try:
            with translate_numpy_errors(), np.load(self.path) as file:
                arrays = dict(file)
        except ValueError as error:
            raise SegueError(f"{self.path} is damaged. {advice}") from error
        if str(arrays.get(_RUN_KEY)) != f"{_FORMAT_VERSION} {self.run_key}":
            raise SegueError(f"{self.path} is from a run with other data or options. {advice}")
        return arrays

    def _get_stored_key(self, network_index: int, key: str) -> str:
        names = (self.stored_names.get(name, name) for name in key.split("."))
        return _NETWORK_PREFIX.format(network_index) + ".".join(names)


def _select_by_prefix(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
