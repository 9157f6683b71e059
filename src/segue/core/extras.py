"""Optional dependencies, and the command that installs each into the running environment."""

import os
import shlex
import sys
from importlib.util import find_spec
from typing import Literal

from segue.core.errors import SegueError
from segue.core.shell import format_command

type Extra = Literal["cluster", "timeline", "train"]

_LIBRARIES: dict[Extra, tuple[str, tuple[str, ...]]] = {
    "cluster": ("Ray", ("ray",)),
    "timeline": ("OpenTimelineIO", ("opentimelineio",)),
    "train": ("PyTorch", ("torch", "onnx", "onnxscript")),
}
"""For each extra: the name of its main library, and the modules that it installs."""


def is_extra_installed(extra: Extra) -> bool:
    """Return whether every module of `extra` can be imported. None of them is loaded."""
    return all(map(find_spec, _LIBRARIES[extra][1]))


def require_extra(extra: Extra, feature: str) -> None:
    """Raise `SegueError` with the install command if `feature` lacks its `extra`."""
    if is_extra_installed(extra):
        return
    # The name `segue` on PyPI belongs to another project, so the command gives a path.
    if find_spec("pip"):
        command = format_command([sys.executable, "-m", "pip", "install", f".[{extra}]"])
    else:
        command = format_command(["uv", "pip", "install", "-p", sys.executable, f".[{extra}]"])
    prerequisite = ""
    if extra == "timeline":
        prerequisite = "with a C++ compiler installed, "
        cmake_args = f"-DPYTHON_EXECUTABLE={sys.executable}"
        if os.name == "nt":
            command = f'set "CMAKE_ARGS={cmake_args}" && {command}'
        else:
            command = f"CMAKE_ARGS={shlex.quote(cmake_args)} {command}"
    raise SegueError(
        f"{feature} needs {_LIBRARIES[extra][0]}, which is in the {extra} extra. In Segue's source "
        f"directory, {prerequisite}run: {command}"
    )
