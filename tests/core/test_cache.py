import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from segue.cli.cache import manage_cache
from segue.core import cache
from segue.core.cache import list_cache_entries, load_or_compute


@pytest.fixture
def get_value(tmp_path, monkeypatch):
    """Return a function that gets the number cached under `cache_key`, or stores `computed`."""
    monkeypatch.setenv("SEGUE_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "source").write_text("video")

    def get_value(cache_key, computed):
        arrays = load_or_compute(
            tmp_path / "source", cache_key, lambda: {"values": np.full(1000, computed)}
        )
        (cached,) = set(arrays["values"].tolist())
        return cached

    return get_value


@pytest.mark.parametrize(
    "corrupt_content",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: content[:4000] + b"\x07" + content[4001:],
        lambda content: bytes(len(content)),
    ],
    ids=["empty", "truncated", "one byte", "zeros"],
)
def test_corrupt_entry_is_recomputed(get_value, corrupt_content):
    get_value("a", 1)
    (entry,) = list_cache_entries()
    entry.write_bytes(corrupt_content(entry.read_bytes()))
    assert [get_value("a", 2), get_value("a", 3)] == [2, 2]


def test_least_recently_used_entry_is_evicted(get_value, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 20_000)
    for mtime, cache_key in enumerate("ab"):
        get_value(cache_key, 1)
        os.utime(next(iter(list_cache_entries())), (mtime, mtime))
    get_value("a", 2)
    get_value("c", 1)
    assert sum(list_cache_entries().values()) <= 20_000
    assert [get_value(cache_key, 3) for cache_key in "acb"] == [1, 1, 3]


def test_concurrent_callers_get_complete_entries(get_value, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 20_000)
    numbers = [number % 4 for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda number: get_value(str(number), number), numbers)) == numbers


def test_unwritable_cache_directory_disables_caching(get_value, monkeypatch):
    monkeypatch.setenv("SEGUE_CACHE_DIR", f"{sys.executable}/cache")
    assert [get_value("a", 1), get_value("a", 2)] == [1, 2]


def test_cache_clear_preserves_unrelated_files(get_value, tmp_path, capsys):
    get_value("a", 1)
    (tmp_path / "cache" / "notes.npz").write_text("unrelated")
    manage_cache()
    manage_cache(clear=True)
    listed, cleared = capsys.readouterr().out.splitlines()
    assert "holds 1 entry" in listed
    assert cleared.startswith("Removed 1 entry")
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["notes.npz"]
