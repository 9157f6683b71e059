"""File name suffixes that identify media files. This module has no imports, so it loads quickly."""

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mts", ".ts"})
"""In lowercase. For listing a directory or checking a name; readers detect formats by content."""
