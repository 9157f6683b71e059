from fractions import Fraction

import pytest

from segue.core.errors import SegueError
from segue.core.tables import read_time_pairs, read_times

EXPECTED_PAIRS = [(Fraction("1.5"), Fraction("2.25")), (Fraction(62), Fraction("64.5"))]


@pytest.fixture
def write_table(tmp_path):
    def write_file(text):
        (tmp_path / "times.csv").write_bytes(text.encode())
        return tmp_path / "times.csv"

    return write_file


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2.25\n62,64.5",
        "\ufeffStart;End;Note\r\n1,5;2,25;a, b\r\n;;\r\n62;64,5;c\r\n",
        'sep=,\nCuts in take 2,,\n\nNote,End (s),Start (s)\n"two\nlines",2.25,1.5\n,64.5,62',
        'start,end\n"1,5","2,25"\n"62","64,5"',
        "#,Name,Start,End,Length\nR1,cough,0:01.5,0:02.25,0:00.75\nR2,,1:02,1:04.5,0:02.5",
        "no,startTime,duration\n1,1.5,0.75\n2,62,2.5",
        "start_ms,end_ms\n1500,2250\n62000,64500",
        "start duration\n1.5 0.75\n62 2.5",
        "Von;Bis\n1,5;2,25\n62;64,5",
        "1.500000\t2.250000\t1\n\\\t100.0\t900.0\n62.000000\t64.500000\tstart, end\n",
        "1,500000\t2,250000\t\n62,000000\t64,500000\t\n",
        "# coughs\n1,5-2,25\n1:02 \u2013 1:04.5 the phone\n",
        "1,5 2,25\n62 to 64.5",
        "cough,1.5,2.25\nphone,62,64.5",
        "note,start,end,total\ncough,1.5,2.25,1\ntotal silence,62,64.5,1\nTotal,63.5,66.75,2",
        "```\n| Start | End |\n| --- | --- |\n| 1.5 | 2.25 |\n| 62 | 64.5 |\n```",
        "| Start | End |\n| 1.5 | 2.25 |\n| 62 | 64.5 |",
        "1.5e+00 2.25e+00\n6.2e+01 6.45000000000000001e+01",
    ],
)
def test_read_time_pairs_parses_each_dialect(write_table, text):
    assert [(row.start, row.end) for row in read_time_pairs(write_table(text))] == EXPECTED_PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n1.25\n",
        "Beat times of take 2\n0,5\n1,25\n",
        "0.5,1\n1.25,2",
        "0.5 1\n1.25 2",
        "beat,time\n1,0.5\n2,1.25",
        "time (ms)\n500\n1250",
        "0.500000\t0.500000\tB\n1.250000\t1.250000\tB",
    ],
)
def test_read_times_parses_each_dialect(write_table, text):
    assert [row.start for row in read_times(write_table(text))] == [0.5, 1.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5,2,25", "line 1: it is unclear"),
        ("start,end\n1,5,2,25", "line 2: it is unclear"),
        ("1,12,14\n2,20,22", "line 1: it is unclear"),
        ("start,end\n1,2\n\n3,soon", "line 4: 'soon' is not a time"),
        ("start,end\n1", "line 2: '' is not a time"),
        ("1.5,2.x\n3,4", "line 1: '1.5,2.x' is not a start and an end"),
        ("n/a,2.25\n3,4", "line 1: 'n/a,2.25' is not a start and an end"),
        ("start,end\n#VALUE!,2", "line 2: '#VALUE!' is not a time"),
        ("1,2\noops", "line 2: 'oops' is not a start and an end"),
        ("start frame,end frame\n30,60", "line 1: the column 'start frame' is not in seconds"),
        ("Dear diary", "line 1: 'Dear diary' is not a start and an end"),
    ],
)
def test_read_time_pairs_reports_the_line_of_an_invalid_row(write_table, text, message):
    with pytest.raises(SegueError, match=f"times.csv, {message}"):
        read_time_pairs(write_table(text))


def test_read_time_pairs_returns_no_rows_for_a_header_only(write_table):
    assert read_time_pairs(write_table("start,end\n")) == []


@pytest.mark.parametrize(
    "text",
    [
        "1.000000\t2.000000\tcough\n5.000000\t9.000000\tsum\n6.000000\t11.000000\tTotal",
        "1,2,cough\n5,9,sum\n6,11,the Total",
        "note;start;end\nTotal;1;2\nsum;5;9\ncough;6;11\nTotal;12;22",
        "note,start,end\na,1,2\nb,5,9\nSubtotal,6,11\nc,6,11\nSubtotal,6,11\nGrand total,12,22",
        "start,end,note\n1,2,\n5,9,Total\n6,11,\n,,Total",
    ],
)
def test_total_row_is_skipped_only_if_it_equals_the_sums(tmp_path, text):
    (tmp_path / "spans.txt").write_text(text)
    rows = read_time_pairs(tmp_path / "spans.txt")
    assert [(row.start, row.end) for row in rows] == [(1, 2), (5, 9), (6, 11)]


def test_final_total_row_with_incorrect_sums_is_rejected(tmp_path):
    (tmp_path / "spans.csv").write_text("note,start,end\na,1,2\nb,5,9\nTotal,7,12")
    with pytest.raises(SegueError, match=r"line 4: .* not the sum"):
        read_time_pairs(tmp_path / "spans.csv")
