"""Functions for worker processes, which import them by name."""

import time

from segue.core.files import write_atomically
from segue.core.progress import report_progress


def sum_with_progress(count):
    return sum(report_progress(range(count), "Adding", total=count))


def write_slowly(path):
    with write_atomically(path) as partial:
        partial.write_text("partial")
        for _ in report_progress(range(600), "Writing", total=600):
            time.sleep(0.1)
