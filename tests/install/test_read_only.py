"""STEP in a container: nothing is writable but the temporary folder and the output."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import step

PLACES = ("XDG_", "NUMBA_", "MPLCONFIGDIR", "STEP_")


@pytest.fixture
def run(tmp_path):
    """Runs Python on a copy of the package. Files in place of its caches and of the home folder stop even root."""
    package = shutil.copytree(
        Path(step.__file__).parent, tmp_path / "site" / "step", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PLACES)}
    environment |= {"PYTHONPATH": tmp_path / "site", "HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp"}

    def python(*arguments, **changes):
        process = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment | changes, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    return python


def test_an_analysis_with_its_report(run, tmp_path):
    (tmp_path / "cell.csv").write_text("track,frame,x,y\n1,0,0,0\n1,1,1,0.5\n1,2,0.5,2\n")
    camera = ["--localization-error", "0", "--exposure", "0"]
    run("-m", "step", "analyze", "cell.csv", "--model", "brownian", *camera, "--out", "out")
    assert json.loads((tmp_path / "out" / "summary.json").read_bytes())["medians"]["D"] > 0
    assert (tmp_path / "out" / "report.html").stat().st_size > 10_000
    assert not list((tmp_path / "tmp").glob("step-*"))


def test_numba_may_be_imported_first_and_its_folder_be_unwritable(run, tmp_path):
    code = "import numba, os, step.models.inference; print(oct(os.stat(numba.config.CACHE_DIR).st_mode))"
    assert run("-c", code, NUMBA_CACHE_DIR=tmp_path / "home" / "numba") == "0o40700"


@pytest.mark.parametrize("variable", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"])
def test_a_writable_place_is_left_to_numba(variable, run, tmp_path):
    code = "import sys, step; assert 'numba' not in sys.modules; import step.models.inference"
    run("-c", code, **{variable: tmp_path / "mine"})
    assert list((tmp_path / "mine").rglob("models_*"))
