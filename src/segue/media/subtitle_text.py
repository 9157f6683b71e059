"""Classification of subtitles as language, or as telemetry from a drone or dashboard camera.

There are too many log formats to list, so a track is kept only if it resembles language.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse
from unicodedata import east_asian_width

_FIELDS_BEFORE_TEXT = 8
_MARKUP = re.compile(r"\{\\[^}]*\}|\\[Nnh]")
# A word, which may contain hyphens or apostrophes; or a number, price or time, with a short suffix.
_WORD = re.compile(r"[^\d=|;,:/_*]+|[A-Za-z]{1,6}-?\d{1,3}")
_NUMBER = re.compile(r"\d{1,4}(?:[.,:]\d{1,2}|(?:[.,]\d{3})+|-\d{1,4})?['-]?[^\W\d]{0,7}")
_SMALL_INTEGERS = re.compile(r"[\W_]*(?:(?<![\d.])\d{1,2}(?![.,]?\d)[\W_]*)*")
_COORDINATE = re.compile(r"\d\.\d{4}|\d ?°\s*\d{1,2}(?:\.\d+)? ?['\u2032]")
_MIN_LANGUAGE_FRACTION = 0.5
_MIN_LOG_NUMBERS, _MIN_LOG_CUES = 3, 3


def extract_text(event: str) -> str:
    """Return the text of an ASS `event`, with its markup."""
    return event.split(",", _FIELDS_BEFORE_TEXT)[-1]


def is_language_track(events: Sequence[str]) -> bool:
    """Return whether most of a track's ASS `events` are language, not one log template."""
    texts = [_strip_markup(event) for event in events]
    candidates = filterfalse(_SMALL_INTEGERS.fullmatch, texts)
    templates = Counter(re.sub(r"[-+]?\d+", "0", text) for text in candidates)
    repeated = (template for template, count in templates.items() if count >= _MIN_LOG_CUES)
    log_count = sum(templates[text] for text in repeated if text.count("0") >= _MIN_LOG_NUMBERS)
    non_language_count = sum(not _is_language(text) or _has_coordinates(text) for text in texts)
    return 2 * max(log_count, non_language_count) <= len(texts)


def is_position_record(event: str) -> bool:
    """Return whether an ASS `event` is logged coordinates, as opposed to spoken ones."""
    text = _strip_markup(event)
    return _has_coordinates(text) and not _is_language(text)


def _strip_markup(event: str) -> str:
    return _MARKUP.sub(" ", extract_text(event))


def _has_coordinates(text: str) -> bool:
    return len(_COORDINATE.findall(text)) > 1


def _is_language(text: str) -> bool:
    if _SMALL_INTEGERS.fullmatch(text):  # A dance count: "5, 6, 7, 8".
        return True
    # Chinese and Japanese have no spaces, so each wide character is a word.
    spaced = "".join(f" {char} " if east_asian_width(char) in "WF" else char for char in text)
    tokens = [re.sub(r"^[\W_]+|[\W_]+$", "", token) for token in spaced.split()]
    words = (token for token in tokens if _WORD.fullmatch(token) or _NUMBER.fullmatch(token))
    return sum(map(len, words)) >= _MIN_LANGUAGE_FRACTION * sum(map(len, tokens))
