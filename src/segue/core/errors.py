"""The user-facing exception."""


class SegueError(Exception):
    """Invalid input or environment. The message states the cause and how to fix it."""
