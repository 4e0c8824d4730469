"""After a run, a folder holds that run's output and the user's files, and nothing else."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import step
from step import report
from step.batch.jobs import Recipe
from step.cli import main
from step.results import write_folder

CAMERA = "--localization-error 0 --exposure 0 --no-report --no-progress"
OPTIONS = {"localization_error": 0, "exposure": 0, "progress": False}
RESULT = {"points.csv", "segments.csv", "tracks.csv", "camera.csv", "source.parquet", "summary.json"}
STATES = {"states.csv", "rates.csv", "spectrum.csv", "fit_check.csv", "states.json", "states.html"}
OVERVIEW = {"overview.csv", "overview.html", "overview.json"}


@pytest.fixture(autouse=True)
def in_a_folder_with_movies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for seed, name in enumerate("abcd"):
        walks = np.random.default_rng(seed).normal(size=(8, 15, 2)).cumsum(1)
        step.read_tracks(walks).table.drop(columns="movie").to_csv(f"data/{name}.csv", index=False)


def run(command, status=0):
    outcome = CliRunner().invoke(main, [*command.split(), *CAMERA.split()], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return " ".join(outcome.output.split())


def listing(folder="out"):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*")}


def movies(*names):
    return {*names, *(f"{name}/{file}" for name in names for file in RESULT)}


def broken(*args, **kwargs):
    raise IndexError("no figure")


ONE, MANY = "analyze data/a.csv", "analyze data/a.csv data/b.csv"
COMPARE = "compare x=data/a.csv y=data/b.csv --states 1"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (f"{ONE} --states 1", f"{ONE} --dt 0.1"),
        (f"{ONE} --states 1 --own-columns", ONE),
        (f"{ONE} --states 1", f"{ONE} --states 1 --format parquet"),
        (f"{ONE} --states 1", MANY),
        ("analyze data --states 1", f"{MANY} --dt 0.1"),
        (f"{MANY} --states 1", MANY),
        (f"{MANY} --states 1", ONE),
        (f"{MANY} --states 1", COMPARE),
        (COMPARE, ONE),
        (COMPARE, MANY),
        (COMPARE, "compare x=data/c.csv z=data/b.csv --states 1"),
    ],
)
def test_a_rerun_leaves_what_a_first_run_would(earlier, later):
    run(f"{earlier} --out out")
    run(f"{later} --out out")
    run(f"{later} --out fresh")
    assert listing() == listing("fresh")


def test_the_users_files_outlive_their_movie():
    run("analyze data --out out")
    shutil.copytree("out/d", "out/my_copy")
    mine = ["b/points.csv", "c/notes.txt"]
    for name in mine:
        Path("out", name).write_text("mine", encoding="utf-8")
    run(f"{ONE} --out out")
    assert listing() == RESULT | movies("my_copy") | {"b", "c", *mine}


def test_a_movie_that_now_fails_loses_its_result_unless_all_fail():
    run(f"{MANY} --out out")
    run(f"{MANY} --dt -1 --out out", status=1)
    assert listing() == OVERVIEW | movies("a", "b")
    Path("data/b.csv").write_text("", encoding="utf-8")
    run(f"{MANY} --out out", status=1)
    assert listing() == OVERVIEW | movies("a")


def test_without_out_other_movies_stay():
    run(MANY)
    run("analyze data/c.csv data/d.csv")
    assert listing("step-results") == OVERVIEW | movies(*"abcd")


def test_a_comparison_spares_its_inputs():
    run(COMPARE + " --out out")
    inputs = {name for name in listing() if name.startswith(("x", "y"))}
    assert "is an input" in run("compare x=out/x data/c.csv y=out/y --out out", status=1)
    run("compare x=out/x y=out/y/b --states 1 --out out")
    assert inputs - listing() == {f"y/{name}" for name in OVERVIEW}


def test_an_interrupted_batch_has_no_overview_and_is_cleared_up_later(monkeypatch):
    run(f"{MANY} --states 1 --out out")
    analyze = Recipe.analyze

    def stop_at_d(recipe, source):
        return sys.exit() if "d" in source else analyze(recipe, source)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Recipe, "analyze", stop_at_d)
        step.analyze_files(["data/c.csv", "data/d.csv"], "out", html=False, **OPTIONS)
    assert listing() == movies("c") | {"overview.json"}
    assert "has not finished" in run("compare x=out y=data/a.csv", status=1)
    run(f"{MANY} --out out")
    assert listing() == OVERVIEW | movies("a", "b")


@pytest.mark.parametrize("change", [{"dt": 0.2}, {"localization_error": None}, {"exposure": None}, {"drift": True}])
def test_states_share_a_folder_with_their_own_result_only(change):
    result, other = (step.analyze("data/a.csv", **OPTIONS | options) for options in ({}, change))
    states = step.fit_states(result, n_states=1, progress=False)
    other.save("out", html=False)
    states.save("out")
    states.result.save("out/refined", html=False)
    result.save("out", html=False)
    assert listing() == RESULT | STATES | movies("refined")
    other.save("out", html=False)
    assert listing() == listing(other.save("fresh", html=False))


def test_a_new_fit_removes_the_old_one_but_not_the_result():
    run(f"{ONE} --states 1 --out out")
    step.fit_states("out", n_states=2, progress=False).save("out", "parquet")
    assert listing() == RESULT | {name.replace(".csv", ".parquet") for name in STATES}
    assert len(step.load_result("out").points) == 120


@given(st.lists(st.tuples(st.sampled_from(["result", "states", "comparison"]), *[st.sampled_from("ab")] * 2)))
@settings(max_examples=30, deadline=None, derandomize=True)
def test_no_order_of_saves_mixes_two_fits_or_leaves_one_under_a_new_result(tmp_path_factory, saves):
    out = tmp_path_factory.mktemp("out")
    for kind, experiment, fit in saves:
        label, name = f"{experiment} {fit}", "points" if kind == "result" else kind
        summary = {"experiments": [experiment]} | ({} if kind == "result" else {"states": [label]})
        write_folder(out, {name: pd.DataFrame({"of": [label]})}, summary, kind=kind)
        found = {path.stem: pd.read_csv(path).of.item() for path in out.glob("*.csv")}
        assert found[name] == label and len({of for stem, of in found.items() if stem != "points"}) <= 1
        assert kind != "result" or all(of.startswith(experiment) for of in found.values())


def test_a_failed_page_costs_no_table_and_leaves_no_old_page():
    table = {"points": pd.DataFrame({"D": [1.0]})}
    write_folder("out", table, {}, lambda: "the earlier page")
    with pytest.warns(UserWarning, match="report.html could not be made.*no figure"):
        write_folder("out", table, {}, broken)
    assert listing() == {"points.csv", "summary.json"}


def test_commands_tell_of_a_failed_report_and_a_batch_retries_it(monkeypatch):
    def invoke(command):
        return CliRunner().invoke(main, [*command.split(), "--exposure=0"], catch_exceptions=False).output

    with monkeypatch.context() as patch:
        patch.setattr(report, "render_report", broken)
        one, many = invoke(f"{ONE} --out one"), invoke(f"{MANY} --out out")
    assert "Warning: In one, report.html could not" in one and "Open" not in one and listing("one") == RESULT
    assert "Warning: For a, b, report.html could not" in many and listing() == OVERVIEW | movies("a", "b")
    assert "/report.html" not in Path("out/overview.html").read_text(encoding="utf-8")
    monkeypatch.setattr(report, "render_report", lambda *args, **kwargs: "a page")
    assert "2 analysed" in invoke(f"{MANY} --out out") and Path("out/b/report.html").exists()


def test_a_batch_pools_its_warnings():
    for name in "ab":
        table = pd.read_csv(f"data/{name}.csv")
        table[table.frame < 4].to_csv(f"data/{name}.csv", index=False)
    assert "Warning Track length" in run(f"{ONE} --out one")
    assert "Warning Track length. In 2 of 4 movies" in run("analyze data --out out")
    for name in ("overview.json", "overview.html"):
        assert "In 2 of 4 movies" in Path("out", name).read_text(encoding="utf-8")
    assert pd.read_csv("out/overview.csv").warnings.fillna("").tolist() == ["track length"] * 2 + [""] * 2


@pytest.mark.parametrize("command", [ONE, MANY, COMPARE])
def test_a_command_holds_its_folder_while_it_analyses(command, monkeypatch):
    analyze, refusals = Recipe.analyze, []

    def analyze_beside_a_second_run(*args):
        with ThreadPoolExecutor() as pool:
            refusals.append(pool.submit(write_folder, "out", {}, {}).exception())
        return analyze(*args)

    monkeypatch.setattr(Recipe, "analyze", analyze_beside_a_second_run)
    run(f"{command} --out out")
    assert refusals and all("Another run is writing to out" in str(refusal) for refusal in refusals)


def test_a_killed_save_blocks_nothing_and_leaves_nothing():
    code = "from step.results import write_folder; write_folder('out', {}, {}, lambda: input('saving\\n'))"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as saving:
        assert saving.stdout.readline().strip() == b"saving"
        assert "Another run" in run(f"{ONE} --out out", status=1)
        saving.kill()
    assert any(name.endswith(".partial") for name in listing())
    run(f"{ONE} --out out")
    assert listing() == RESULT
