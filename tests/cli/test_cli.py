import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import step
from step.cli import main

CAMERA = ["--localization-error", "0", "--exposure", "0", "--no-report"]


def movie(seed=0, slow=5, n_tracks=10, dim=2):
    steps = np.random.default_rng(seed).normal(size=(n_tracks, 20, dim))
    steps[:slow] *= 0.1
    return step.read_tracks(steps.cumsum(1)).table.drop(columns="movie")


@pytest.fixture(autouse=True)
def in_a_folder_with_a_movie(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    movie().to_csv("cell.csv", index=False)


def run(*arguments, status=0):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return " ".join(outcome.output.split())


def test_override_and_positions_reach_every_command():
    table = movie().assign(frame=lambda t: t.frame * 20)
    for name in ("a.csv", "b.csv"):
        table.to_csv(name, index=False, header=False)
    flags = ["--columns", "track=0,time=1 [ms],x=2,y=3", "--dt", "0.5", *CAMERA]
    assert "--override" in run("analyze", "a.csv", *flags, "--out", "one", status=1)
    assert "overridden with dt=0.5" in run("analyze", "a.csv", *flags, "--override", "--out", "one")
    run("analyze", "a.csv", "b.csv", *flags, "--override", "--out", "both")
    run("compare", "a=a.csv", "b=b.csv", *flags, "--override", "--states", "1", "--out", "compared")
    options = {"columns": {"track": 0, "time": "1 [ms]", "x": 2, "y": 3}, "dt": 0.5, "override": True}
    expected = step.analyze("a.csv", **options, localization_error=0, exposure=0)
    assert expected.source.dt == [0.5]
    assert all(step.load_result(folder).points.equals(expected.points) for folder in ("one", "both/a"))
    fits = (step.compare({"a": "a.csv", "b": "b.csv"}, n_states=1, **options | {"dt": dt}) for dt in (0.5, None))
    overridden, stated = (fit.states.table["D"].iloc[0] for fit in fits)
    assert stated / overridden == pytest.approx(25, rel=0.01)


def test_flags_give_what_python_gives():
    movie(dim=3).rename(columns={"track": "who"}).assign(mass=1).to_csv("cell.csv", index=False)
    flags = (
        "--dt 0.1 --pixel-size 0.1,0.1,0.3 --columns track=who --model brownian --localization-error 0.01,0.02 "
        "--exposure 0.05 --device cpu --frames 2:18 --region x=-0.5:,y=:0.6 --min-length 4 --max-length 15 --axes xy "
        "--max-step 0.6 --format parquet --own-columns --no-report --no-progress --out out"
    )
    assert "Wrote out" in run("analyze", "cell.csv", *flags.split())
    tracks = step.read_tracks("cell.csv", dt=0.1, pixel_size=(0.1, 0.1, 0.3), columns={"track": "who"}).cut(0.6)
    box = {"x": (-0.5, None), "y": (None, 0.6)}
    tracks = tracks.select(frames=(2, 18), region=box, min_length=4, max_length=15, axes="xy")
    expected = step.analyze(tracks, model="brownian", localization_error=(0.01, 0.02), exposure=0.05)
    saved = step.load_result("out")
    assert saved.points.equals(expected.points) and saved.settings["frames"] == [2, 18]
    assert "mass" in pd.read_parquet("out/points_and_input.parquet")


@pytest.mark.parametrize(
    ("flags", "setting"), [(["--drift"], True), (["--fiducial", "0,1", "--fiducial=2"], ["0", "1", "2"])]
)
def test_drift(flags, setting):
    assert "Drift removed" in run("analyze", *flags, "cell.csv", *CAMERA)
    assert step.load_result("step-results/cell").settings["drift"] == setting


def test_many_files_with_their_own_calibration_and_a_bad_one():
    movie().to_csv("other.csv", index=False)
    Path("bad.csv").write_text("a,b\n1,2\n", encoding="utf-8")
    output = run("analyze", ".", "--dt", "cell=0.1", "--dt", "other.csv=0.2", *CAMERA, "--out", "out", status=1)
    assert "2 analysed" in output and "Failed bad:" in output
    cell, other = (pd.read_csv(f"out/{name}/points.csv") for name in ("cell", "other"))
    assert np.allclose(cell.D, 2 * other.D) and Path("out/overview.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze missing.csv", "missing.csv"),
        ("analyze cell.csv missing.csv --workers 2", "missing.csv"),
        ("analyze cell.csv --dt 0", "dt must be"),
        ("analyze cell.csv --dt fast", "'fast' is not a number"),
        ("analyze cell.csv --dt 1 --dt a=2", "MOVIE=VALUE"),
        ("analyze cell.csv --pixel-size 0,16", "decimal point"),
        ("analyze cell.csv --columns track", "NAME=VALUE"),
        ("analyze cell.csv --columns track=nobody", "nobody"),
        ("analyze cell.csv --frames 5", "range"),
        ("analyze cell.csv --min-length 99", "leaves no points"),
        ("analyze cell.csv --model cell.csv", "not a STEP weight file"),
        ("analyze cell.csv --device abacus", "abacus"),
        ("analyze cell.csv --fiducial 99", "no such track"),
        ("analyze cell.csv --states 0", "--states"),
        ("analyze cell.csv --focal-depth -1", "--focal-depth"),
        ("analyze cell.csv --out cell.csv", "is a file"),
        ("analyze cell.csv --out cell.csv/out --no-report", "Cannot write"),
        ("analyze . --workers 0", "--workers"),
        ("compare a=cell.csv", "two or more"),
        ("compare a=cell.csv b=cell.csv", "twice"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(arguments, message):
    outcome = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert outcome.exit_code != 0 and message in outcome.output
    assert [path.name for path in Path().iterdir()] == ["cell.csv"]


def test_an_input_called_tracks_csv_survives():
    before = Path("cell.csv").rename("tracks.csv").read_bytes()
    assert "tracks.csv" in run("analyze", "tracks.csv", "--out", ".", status=1)
    assert Path("tracks.csv").read_bytes() == before


def test_workers_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "step-diffusion[cluster]" in run("analyze", ".", "--workers", "2", status=1)


def test_states_of_one_file():
    run("analyze", "--states", "2", "cell.csv", *CAMERA, "--out", "out")
    assert pd.read_csv("out/states.csv").D.tolist() == pytest.approx([0.005, 0.5], rel=0.3)
    refined = step.load_result("out/refined").points
    assert (refined.state == (refined.track >= 5)).mean() > 0.95


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        ("analyze cell.csv --no-report", "summary"),
        ("compare a=cell.csv b=other.csv --no-report", "comparison"),
        ("regions cell.csv --mask mask.npy", "comparison"),
    ],
)
def test_assumptions_reach_the_states(command, summary):
    movie(1).to_csv("other.csv", index=False)
    np.save("mask.npy", np.ones((9, 9), bool))
    flags = [*command.split(), *CAMERA[:-1], "--states", "2", "--out", "out"]
    run(*flags, "--alpha", "0.9", "--no-switching", "--search-radius", "9")
    saved = json.loads(Path(f"out/{summary}.json").read_text())
    assert (saved["states"] if summary == "summary" else saved)["max_step"] == 9
    assert np.allclose(pd.read_csv("out/states.csv").alpha, 0.9) and not pd.read_csv("out/rates.csv").rate.any()
    assert summary == "summary" or "α was held at 0.9" in Path("out/comparison.html").read_text("utf-8")
    assert "--search-radius=0.1 is not the tracker's" in run(*flags, "--search-radius", "0.1", status=1)


def test_an_assumption_implies_states():
    assert "Slow anisotropy" in run("angles", "cell.csv", *CAMERA[:-1], "--alpha", "1")


def test_states_of_many_files_and_compare():
    for condition, slow in (("wt", 16), ("mutant", 4)):
        Path(condition).mkdir()
        for seed in range(3):
            movie(seed + slow, slow + seed - 1, 20).to_csv(f"{condition}/cell{seed}.csv", index=False)
    run("analyze", "wt", "--states", "2", *CAMERA, "--out", "saved")
    assert pd.read_csv("saved/states.csv").fraction[0] == pytest.approx(0.8, abs=0.1)
    assert "state" in step.load_result("saved/cell2/refined").points

    run("compare", "wild type=saved", "a/b=mutant/*.csv", "--states", "2", *CAMERA, "--out", "out")
    slow = pd.read_csv("out/differences.csv").iloc[0]
    assert (slow.condition, slow.reference) == ("a/b", "wild type") and slow.difference == pytest.approx(-0.6, abs=0.1)


@pytest.fixture
def twins():
    """Two conditions with the same movies, in which short tracks are fast."""
    for condition in ("wt", "mut"):
        Path(condition).mkdir()
        for seed in range(2):
            table = movie(seed, 8 + seed, 30)
            table[(table.track < 15) | (table.frame < 5)].to_csv(f"{condition}/cell{seed}.csv", index=False)


@pytest.mark.parametrize(
    ("saved", "asked", "blamed"),
    [
        ("", "--min-length 8", "--min-length"),
        ("--min-length 8", "", "--min-length"),
        ("--min-length 8", "--min-length 9", "--min-length"),
        ("", "--max-step 2", "--max-step"),
        ("", "--frames 2:", "--frames"),
        ("", "--region x=0:", "--region"),
        ("", "--dt 1", "--dt"),
        ("--dt 0.1", "--dt cell0=0.1 --dt cell1=0.2", "--dt"),
        ("--pixel-size 0.1", "--pixel-size 0.1,0.2", "--pixel-size"),
        ("", "--exposure 0.5", "--exposure"),
        ("", "--model brownian", "--model"),
        ("--drift", "", "--drift"),
    ],
)
def test_compare_refuses_at_once_to_treat_its_sides_differently(saved, asked, blamed, twins):
    run("analyze", "wt", *CAMERA, *saved.split(), "--out", "saved")
    assert f"Error: {blamed} is" in run("compare", "wt=saved", "mut=mut", *CAMERA, *asked.split(), status=1)
    assert not Path("step-results").exists()


def test_identical_conditions_do_not_differ_if_one_is_saved(twins):
    tracks = step.read_tracks("wt/cell0.csv", dt=0.1, pixel_size=0.2).select(min_length=8)
    step.analyze(tracks, localization_error=0, exposure=0).save("by_python", html=False)
    flags = [*CAMERA, "--min-length", "8", "--dt", "0.1", "--pixel-size", "0.2"]
    run("analyze", "wt/cell1.csv", *flags, "--out", "by_command")
    run("compare", "wt=by_python", "by_command", "mut=mut", *flags, "--states", "2", "--out", "out")
    assert pd.read_csv("out/differences.csv").difference.abs().max() < 1e-6


def test_help_imports_nothing_heavy():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "step", "analyze", "--help"], capture_output=True, check=True
    )
    imported = {line.rpartition(b"|")[2].strip() for line in process.stderr.splitlines()}
    assert b"--pixel-size" in process.stdout and b"click" in imported and not imported & {b"numpy", b"pandas", b"torch"}


def test_an_ascii_locale_with_other_letters_in_names():
    movie().assign(track=lambda table: "é" + table.track.astype(str)).to_csv("Zelle ä.csv", index=False)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "step", "analyze", "Zelle ä.csv", "--pixel-size", "0.1", "--out", "ü"]
    process = subprocess.run(command, env=ascii_only, capture_output=True)
    assert process.returncode == 0, process.stderr
    assert step.load_result("ü").tracks.loc[0, ["movie", "track"]].tolist() == ["Zelle ä", "é0"]
    assert "µm²" in Path("ü/report.html").read_text(encoding="utf-8")


def test_demo():
    assert "80 tracks" in run("demo", "--out", "out")
    result = step.load_result("out")
    assert result.camera.error_x[0] == pytest.approx(0.025, rel=0.15)  # as simulated
    assert len(result.summary["motion"]) == 4 and Path("out/report.html").exists()
