import numpy as np
import pytest

from segue import SegueError
from segue.core.cache import get_cache_directory, load_or_compute
from segue.core.files import check_outputs, write_atomically, write_text


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source"
    path.write_text(str(tmp_path))
    return path


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_check_outputs_rejects_a_link_to_an_input(tmp_path, source, link):
    getattr(tmp_path / "alias", link)(source)
    with pytest.raises(SegueError, match="also an input"):
        check_outputs([tmp_path / "alias"], inputs=[source], overwrite=True)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["source"], "exists"),
        (["."], "directory"),
        (["broken"], "broken link"),
        (["missing/out"], "no directory"),
        (["source/out"], "no directory"),
        (["a" * 300], "too long"),
        (["a" * 300 + "/out"], "too long"),
        (["out", "./out"], "two outputs"),
    ],
)
def test_check_outputs_rejects_unwritable_paths(tmp_path, source, names, message):
    (tmp_path / "broken").symlink_to("broken")
    with pytest.raises(SegueError, match=message):
        check_outputs([tmp_path / name for name in names], inputs=[], overwrite=False)


def test_write_atomically_preserves_the_old_file_when_interrupted(tmp_path, source):
    with pytest.raises(KeyboardInterrupt), write_atomically(source) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == [str(tmp_path)]


def test_write_atomically_preserves_a_concurrently_created_file(tmp_path):
    with (
        pytest.raises(SegueError, match="Another process"),
        write_atomically(tmp_path / "out") as temporary_path,
    ):
        temporary_path.write_text("output")
        (tmp_path / "out").write_text("concurrent")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["concurrent"]


def test_write_text_accepts_a_name_of_maximum_length(tmp_path):
    write_text(tmp_path / ("a" * 255), "text")
    assert (tmp_path / ("a" * 255)).read_text() == "text"


def test_cache_is_keyed_by_content_and_key_and_ignores_corrupt_entries(tmp_path, source):
    def get_value(path, cache_key, computed):
        return int(load_or_compute(path, cache_key, lambda: {"value": np.array(computed)})["value"])

    copy = tmp_path / "copy"
    copy.write_bytes(source.read_bytes())
    existing_entries = set(get_cache_directory().iterdir())
    assert [get_value(source, "a", 1), get_value(copy, "a", 2), get_value(source, "b", 3)] == [
        1,
        1,
        3,
    ]
    copy.write_text("changed")
    assert get_value(copy, "a", 4) == 4
    for entry in set(get_cache_directory().iterdir()) - existing_entries:
        entry.write_bytes(b"PK corrupt")
    assert get_value(source, "a", 5) == 5
