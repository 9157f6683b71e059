"""Identifying the input video among the sources of an imported timeline."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import PureWindowsPath
from urllib.parse import unquote

from segue.core.errors import SegueError
from segue.interchange.events import Event, Source
from segue.media.video import Video

# A generic reel name does not identify its content.
_NUMBERED_REEL = re.compile(r"(?:tape|reel|r)?[ _-]?\d*", re.I)
_CMX_REEL_LENGTHS = (7, 8, 16, 32)
_MAX_SOURCES_LISTED = 6


def select_events(events: Sequence[Event], video: Video, source_name: str | None) -> list[Event]:
    """Return the events that play `video`, or else the source that `source_name` identifies.

    Raises `SegueError` unless exactly one source matches.
    """
    events = [event for event in events if event.source]
    clips = [event for event in events if event.is_video] or events
    name = video.path.name if source_name is None else source_name
    matches = _match_sources(clips, name, video, is_explicit=source_name is not None)
    if not matches:
        raise SegueError(
            f"no clip is {name} (its clips: {_list_sources(e.source for e in clips)}). Give the "
            "video that was edited, or select its clip with --source-name."
        )
    if len({_build_key(source) for source in matches}) > 1:
        raise SegueError(
            f"several sources are named {name}: {_list_sources(matches)}. Select the video "
            "with --source-name, by its directory and name or by its reel."
        )
    key = _build_key(matches[0])
    return [event for event in events if event.source and _build_key(event.source) == key]


def _match_sources(
    events: Sequence[Event], name: str, video: Video, *, is_explicit: bool
) -> list[Source]:
    """Return the sources that satisfy the strictest rule that any satisfies."""
    candidates = dict.fromkeys((e.source, _fold_name(e.clip_name)) for e in events if e.source)
    parts, stem = _split_path(name), _get_stem(name)
    rules: list[Callable[[Source, str], object]] = [
        lambda source, _: _fold_name(_get_label(source)) == _fold_name(name) and is_explicit,
        lambda source, _: parts and _split_path(source.name)[-len(parts) :] == parts,
        # A proxy or a transcode has another suffix, and editors often show none.
        lambda source, _: (
            len(parts) == 1 and stem in (_get_stem(source.name), _fold_name(source.name))
        ),
    ]
    if is_explicit:
        rules.append(lambda source, clip: _fold_name(name) in (clip, _fold_name(source.reel)))
    else:
        rules.append(lambda source, _: not source.name and _is_reel_of(source.reel, video))
        if len({source for source, _ in candidates}) == 1:
            rules.append(
                lambda source, _: not source.name and _NUMBERED_REEL.fullmatch(source.reel)
            )
    matches = ([source for source, clip in candidates if rule(source, clip)] for rule in rules)
    return next(filter(None, matches), [])


def _is_reel_of(reel: str, video: Video) -> bool:
    """Editors derive a reel from the file's name: without punctuation, and often truncated."""

    def keep_alphanumerics(text: str) -> str:
        return re.sub(r"[\W_]", "", _fold_name(text))

    key = keep_alphanumerics(reel)
    names = video.path.stem, video.path.name, video.metadata.get("reel_name", "")
    is_truncated = len(reel) in _CMX_REEL_LENGTHS
    return bool(key) and any(
        name == key or (is_truncated and name.startswith(key))
        for name in map(keep_alphanumerics, names)
    )


def _build_key(source: Source) -> tuple[tuple[str, ...], str]:
    return _split_path(source.name), _fold_name(source.reel)


@lru_cache(maxsize=1024)
def _split_path(name: str) -> tuple[str, ...]:
    """Return the normalized components of a URL, or of a path of any platform."""
    path = re.sub(r"^file:(?://localhost)?", "", unquote(name), flags=re.I)
    return tuple(part for part in re.split(r"[/\\]", _fold_name(path)) if part not in ("", "."))


def _get_stem(name: str) -> str:
    return PureWindowsPath(*_split_path(name)[-1:]).stem


def _fold_name(text: str) -> str:
    """Fold case and Unicode form: macOS decomposes accents, and most editors compose them."""
    return unicodedata.normalize("NFC", text.casefold()).strip()


def _get_label(source: Source) -> str:
    name = unquote(source.name)
    return f"{name} (reel {source.reel})" if name and source.reel else name or source.reel or "AX"


def _list_sources(sources: Iterable[Source | None]) -> str:
    names = sorted(set(map(_get_label, filter(None, sources))))
    suffix = " and more" * (len(names) > _MAX_SOURCES_LISTED)
    return ", ".join(names[:_MAX_SOURCES_LISTED]) + suffix or "none"
