import errno

import filelock

from segue.core.locking import try_lock_file
from segue.core.temporary import create_temporary_directory, remove_stale_directories


def test_try_lock_file_is_exclusive_until_the_file_is_closed(tmp_path):
    with (tmp_path / "lock").open("ab") as second:
        with (tmp_path / "lock").open("ab") as first:
            assert [try_lock_file(first), try_lock_file(second)] == [True, False]
        assert try_lock_file(second)


def test_remove_stale_directories_removes_only_those_with_a_released_lock(tmp_path):
    with create_temporary_directory(tmp_path) as active:
        stale, starting = (tmp_path / f".segue-{digit * 12}.part" for digit in "01")
        for directory, content in ((stale, "held"), (starting, "")):
            directory.mkdir()
            (directory / "lock").write_text(content)
        remove_stale_directories(tmp_path)
        assert set(tmp_path.iterdir()) == {active.parent, starting}


def test_temporary_directory_works_without_lock_support(tmp_path, monkeypatch):
    def raise_unsupported(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock, "lock_descriptor", raise_unsupported)
    with create_temporary_directory(tmp_path) as directory:
        remove_stale_directories(tmp_path)
        assert directory.is_dir()
    assert not list(tmp_path.iterdir())
