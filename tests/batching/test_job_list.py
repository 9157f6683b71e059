import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.batching.job_list import read_job_list, split_arguments


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffsegue cut "a b.mp4" --remove 1-2 -o c.mp4\r\n\r\n',
        '"cut ""a b.mp4"" --remove 1-2 -o c.mp4",,\n,,\n',
        "$ segue cut \u201ca b.mp4\u201d \u2014remove 1-2 \u2013o c.mp4  # why\n",
        "cut a\\ b.mp4 \\\n\t--remove 1-2 -o c.mp4",
    ],
)
def test_read_job_list_accepts_spreadsheet_and_word_processor_text(tmp_path, text):
    (tmp_path / "jobs.txt").write_bytes(text.encode())
    (line,) = read_job_list(tmp_path / "jobs.txt")
    assert split_arguments(line.text) == ["cut", "a b.mp4", "--remove", "1-2", "-o", "c.mp4"]


@given(st.lists(st.text("ab '$;&|*#()é", min_size=1), min_size=1, max_size=4))
def test_split_arguments_inverts_shell_quoting(argv):
    assert split_arguments(shlex.join(argv)) == argv
