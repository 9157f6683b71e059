import subprocess
import sys


def test_report_models_and_writers_import_no_heavy_library():
    modules = "batch, dance, demo, models, multitake, performer, portrait, tracking, writers"
    code = f"import sys; from segue.reports import {modules}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "cv2", "av"} & set(imported)
