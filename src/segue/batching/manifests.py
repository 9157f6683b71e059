"""What a batch wrote, so that a rerun can tell a finished job from a stale or foreign file.

A finished job has a manifest in `.segue-done`, beside its main output. It holds the job's settings
and the SHA-256 of every file that it read and wrote. An unfinished job has a commit log there
instead, which lists the outputs renamed into place so far. A retry may replace only those.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from segue.batching.specs import JobSpec
from segue.core.errors import SegueError
from segue.core.files import observe_commits, write_text

_MANIFEST_DIRECTORY = ".segue-done"


class _Fingerprint(BaseModel):
    stat: tuple[int, int, int] = Field(alias="signs")
    """Size, mtime and ctime. While they match, the file is not hashed again."""
    sha256: str

    @classmethod
    def from_file(cls, path: Path) -> _Fingerprint:
        stat = _read_stat(path)
        with path.open("rb") as file:
            return cls(signs=stat, sha256=hashlib.file_digest(file, "sha256").hexdigest())

    def is_match(self, path: Path) -> bool:
        if not path.is_file() or (stat := _read_stat(path))[0] != self.stat[0]:
            return False
        return stat == self.stat or self.from_file(path).sha256 == self.sha256


class _Manifest(BaseModel):
    format: Literal[1] = 1
    settings: str
    inputs: dict[Path, _Fingerprint]
    outputs: dict[Path, _Fingerprint] = {}


class ManifestStore:
    """The manifest and commit log of one job. Paths are relative to the working directory."""

    def __init__(self, spec: JobSpec) -> None:
        self._spec = spec
        main_output = Path(os.path.abspath(spec.outputs[0] if spec.outputs else ""))  # noqa: PTH100
        directory = main_output.parent / _MANIFEST_DIRECTORY
        self._manifest_path = directory / f"{_hash_text(main_output.name)}.json"
        self._log_path = directory / f"{_hash_text(spec.settings)}.log"

    def choose_action(self, *, inputs_are_final: bool = True) -> Literal["skip", "run", "replace"]:
        """Return whether to skip the job, run it, or run it with `overwrite`.

        Raises `SegueError` if an output exists that the job may not replace.
        """
        manifest = self._read_manifest()
        is_current = manifest is not None and self._is_current(manifest, inputs_are_final)
        recorded = manifest.outputs if manifest else {}
        intact = {path for path, fingerprint in recorded.items() if fingerprint.is_match(path)}
        if is_current and recorded and len(intact) == len(recorded):
            return "skip"
        if self._spec.call.get_value("overwrite"):
            return "replace"
        logged_ids = self._log_path.read_text().splitlines() if self._log_path.is_file() else []
        existing = set(_iter_files(self._spec.outputs))
        replaceable = {path for path in existing if _get_file_id(path) in logged_ids}
        replaceable |= intact if is_current else set()
        for path in sorted(existing - replaceable):
            if path in intact:
                raise SegueError(
                    f"{path} was made from other inputs or options. Add --overwrite to remake it."
                )
            # Within a directory, only the job knows which names it needs.
            if path in self._spec.outputs:
                raise SegueError(
                    f"{path} exists, and this job did not write it. Choose another name, or add "
                    "--overwrite."
                )
        return "replace" if existing and existing <= replaceable else "run"

    @contextmanager
    def record_run(self) -> Iterator[None]:
        """Log each output that the block commits, and write the manifest if it succeeds."""
        # An input that changes during the job makes it stale.
        inputs = {path: _Fingerprint.from_file(path) for path in _iter_files(self._spec.inputs)}
        committed: list[Path] = []
        with observe_commits(lambda *paths: committed.extend(self._log_commit(*paths))):
            yield
        if outputs := {path: _Fingerprint.from_file(path) for path in committed if path.is_file()}:
            manifest = _Manifest(settings=self._spec.settings, inputs=inputs, outputs=outputs)
            self._manifest_path.parent.mkdir(exist_ok=True)
            write_text(self._manifest_path, manifest.model_dump_json(by_alias=True))
            self._log_path.unlink(missing_ok=True)

    def _log_commit(self, source: Path, target: Path) -> list[Path]:
        """Return the output files that renaming `source` to `target` creates."""
        paths = (output.locate(target) for output in self._spec.call.list_outputs())
        path = next(filter(None, paths), None)
        if path is None or any(part.startswith(".segue-") for part in path.parts):
            return []
        files = list(_iter_files([source]))
        with suppress(OSError):
            self._log_path.parent.mkdir(exist_ok=True)
            with self._log_path.open("a") as log:
                log.writelines(f"{_get_file_id(file)}\n" for file in files)
        return [path / file.relative_to(source) for file in files]

    def _read_manifest(self) -> _Manifest | None:
        with suppress(OSError, ValueError):
            return _Manifest.model_validate_json(self._manifest_path.read_bytes())
        return None

    def _is_current(self, manifest: _Manifest, inputs_are_final: bool) -> bool:
        if manifest.settings != self._spec.settings or not inputs_are_final:
            return manifest.settings == self._spec.settings
        paths = set(_iter_files(self._spec.inputs))
        return paths == set(manifest.inputs) and all(manifest.inputs[p].is_match(p) for p in paths)


def _iter_files(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each path that is a file, and the files that are not hidden in each directory."""
    for path in paths:
        if path.is_file():
            yield path
        for directory, subdirectories, names in os.walk(path):
            subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
            files = (Path(directory, name) for name in names if not name.startswith("."))
            yield from filter(Path.is_file, files)


def _read_stat(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _get_file_id(path: Path) -> str:
    """Return an identity that survives a rename."""
    stat = path.stat()
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}"


def _hash_text(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]
