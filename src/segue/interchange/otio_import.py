"""Reading the events of an OpenTimelineIO timeline. Importing this needs the `timeline` extra."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import opentimelineio as otio

from segue.core.errors import SegueError
from segue.interchange.events import Event, Source

_SOLID_GENERATORS = ("black", "solidcolor", "solid color", "smptebars")


@dataclass(frozen=True)
class _Context:
    """What an item inherits from the compositions that contain it. Times are on the timeline."""

    visible_start: Fraction
    visible_end: Fraction
    is_video: bool = True
    is_retimed: bool = False
    is_handle: bool = False

    def restrict_interval(self, start: Fraction, end: Fraction) -> _Context | None:
        """Return the context within `start` to `end`, or None if nothing of that is visible."""
        start, end = max(start, self.visible_start), min(end, self.visible_end)
        return replace(self, visible_start=start, visible_end=end) if start < end else None


def parse_otio(text: str) -> list[Event]:
    """Return the visible ranges of a timeline's enabled clips, including nested ones.

    Raises `SegueError` unless `text` is exactly one valid timeline.
    """
    try:
        root = otio.core.deserialize_json_from_string(text)
        if isinstance(root, otio.schema.SerializableCollection) and len(root) == 1:
            root = root[0]
        root = root.tracks if isinstance(root, otio.schema.Timeline) else root
        if not isinstance(root, otio.core.Composition):
            raise ValueError("it has no tracks")
        context = _Context(Fraction(0), _to_seconds(root.duration()))
        return list(_walk_item(root, Fraction(0), context)) if context.visible_end > 0 else []
    except (
        otio.exceptions.OTIOError,
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise SegueError(
            f"this is not a single, complete OpenTimelineIO timeline ({str(error)[:100]}). "
            "Export it again."
        ) from error


def _walk_item(item: Any, position: Fraction, context: _Context) -> Iterator[Event]:
    """Yield the events of a clip, track or stack whose trimmed range starts at `position`."""
    if not item.enabled:
        return
    origin = position - _to_seconds(item.trimmed_range().start_time)
    context = replace(
        context,
        is_retimed=context.is_retimed or any(map(_is_speed_change, item.effects)),
        is_video=context.is_video and getattr(item, "kind", "") != otio.schema.TrackKind.Audio,
    )
    if isinstance(item, otio.schema.Clip):
        yield from _build_event(item, origin, context)
    elif isinstance(item, otio.core.Composition):
        yield from _walk_children(item, origin, context)


def _walk_children(parent: Any, origin: Fraction, context: _Context) -> Iterator[Event]:
    """`origin` is the timeline position of the parent's time 0."""
    children, ranges = list(parent), parent.range_of_all_children()
    for index, child in enumerate(children):
        if _is_transition(child):
            continue
        start = origin + _to_seconds(ranges[child].start_time)
        end = start + _to_seconds(ranges[child].duration)
        parts = [(start, end, context.is_handle)]
        # `visible_range` gives the same, but searches the track for each child.
        for incoming in filter(_is_transition, children[max(index - 1, 0) : index]):
            parts.append((start - _to_seconds(incoming.in_offset), start, True))
        for outgoing in filter(_is_transition, children[index + 1 : index + 2]):
            parts.append((end, end + _to_seconds(outgoing.out_offset), True))
        for low, high, is_handle in parts:
            if visible := context.restrict_interval(low, high):
                yield from _walk_item(child, start, replace(visible, is_handle=is_handle))


def _build_event(clip: Any, origin: Fraction, context: _Context) -> Iterator[Event]:
    """Yield the clip's event, unless it is black. `origin` is where its source's time 0 falls."""
    media, source = clip.media_reference, None
    if not isinstance(media, otio.schema.GeneratorReference):
        url = getattr(media, "target_url", "") or getattr(media, "target_url_base", "")
        source = Source(url or clip.name)
    elif media.generator_kind.lower() in _SOLID_GENERATORS:
        return
    available = media.available_range
    yield Event(
        location=f"the clip at {float(context.visible_start):.2f} s",
        source=source,
        is_video=context.is_video,
        position=context.visible_start,
        start=context.visible_start - origin,
        end=context.visible_end - origin,
        clip_name=clip.name,
        source_start=_to_seconds(available.start_time) if available else None,
        is_retimed=context.is_retimed,
        is_handle=context.is_handle,
    )


def _is_transition(item: Any) -> bool:
    return isinstance(item, otio.schema.Transition)


def _is_speed_change(effect: Any) -> bool:
    """Resolve writes a speed ramp as a plain `TimeEffect`, with its curve in the metadata."""
    if isinstance(effect, otio.schema.LinearTimeWarp):
        return effect.enabled and effect.time_scalar != 1
    return isinstance(effect, otio.schema.TimeEffect) and effect.enabled


def _to_seconds(time: Any) -> Fraction:
    return Fraction(time.to_seconds()).limit_denominator()
