"""The access token in the studio's URL, which denies access to other users of this computer.

It is the first component of every path. A cookie would also go to any other local server that the
browser visits, because cookies are not separated by port.
"""

import os
import re
import secrets
from pathlib import Path

_TOKEN_FILE = "token"
_TOKEN_BYTES = 24
_TOKEN_PATTERN = re.compile(rb"[0-9a-f]{%d}" % (2 * _TOKEN_BYTES))


class AccessTokens:
    """The token of the workspace in `directory`, which is created on first use."""

    def __init__(self, directory: Path) -> None:
        self.token = _load_token(directory / _TOKEN_FILE)
        self._launch_token: str | None = None

    def create_launch_token(self) -> str:
        """Return a single-use token. Other users can list a browser's command line."""
        self._launch_token = secrets.token_hex(_TOKEN_BYTES)
        return self._launch_token

    def is_token(self, candidate: str) -> bool:
        """Return whether `candidate` is the workspace's token, in constant time."""
        return _is_equal(candidate, self.token)

    def redeem_launch_token(self, candidate: str) -> bool:
        """Return whether `candidate` is the launch token, which then expires."""
        is_valid = self._launch_token is not None and _is_equal(candidate, self._launch_token)
        if is_valid:
            self._launch_token = None
        return is_valid


def _is_equal(candidate: str, secret: str) -> bool:
    return secrets.compare_digest(candidate.encode(errors="replace"), secret.encode())


def _load_token(path: Path) -> str:
    if path.is_file() and _TOKEN_PATTERN.fullmatch(stored := path.read_bytes()):
        return stored.decode()
    token = secrets.token_hex(_TOKEN_BYTES)
    path.unlink(missing_ok=True)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token)
    return token
