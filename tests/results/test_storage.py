import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import step
from step.core import read_table, write_table
from step.results import folders, write_folder

IDS = ["007", "7", "=1+1", "'=1", "true", "<script>", 'a,"b"\nc', "細胞", "-3"]


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"track": np.repeat(IDS, 20), "frame": np.tile(np.arange(20), len(IDS))})
    table[["x", "y"]] = rng.normal(size=(len(IDS), 20, 2)).cumsum(1).reshape(-1, 2)
    table = table.iloc[:-19]  # the last track is a single point
    table = table.assign(
        mass=np.float32(rng.random(len(table))),
        label="@home",
        kind=pd.Categorical(["b"] * len(table), ["b", "a"], ordered=True),
        spot=pd.array([1, None] * 80 + [2**60 + 1], "Int64"),
    )
    return step.analyze({"=cell µ": table}, dt=0.1, drift=True, localization_error=0.1, exposure=0)


def assert_same(loaded, result):
    for name in ("points", "segments", "tracks", "camera", "drift"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name), check_exact=True)
    pd.testing.assert_frame_equal(loaded.source.table, result.source.table, check_exact=True)
    assert loaded.summary == result.summary and loaded.units == result.units
    assert np.array_equal(loaded.positions, result.positions)


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_round_trip_is_whole(result, tmp_path, format):
    assert_same(step.load_result(result.save(tmp_path / "new" / "out", format, html=False)), result)


def test_added_columns_come_back(result, tmp_path):
    state = pd.array([0, None] * 80 + [1], "Int8")
    changed = replace(
        result,
        points=result.points.assign(state=state, name=pd.Categorical([2, 1] * 80 + [None], [2, 1]), **{"=D": 1.0}),
    )
    assert_same(step.load_result(changed.save(tmp_path, html=False)), changed)


def test_text_stays_text(result, tmp_path):
    result.save(tmp_path, own_columns=True)
    for path in tmp_path.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@", "+"))]
    assert "<script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in replace(result, notes=["<script>"])._repr_html_()
    assert "mass" in pd.read_csv(tmp_path / "points_and_input.csv")


@given(st.lists(st.text("'=+-@\t\r\n\", aµ0", max_size=4), min_size=1, max_size=20))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = write_table(pd.DataFrame({"id": texts}), tmp_path_factory.mktemp("csv") / "table.csv")
    assert read_table(path, {"id": "str"}).id.tolist() == texts


def test_a_column_of_mixed_types_is_written_as_text(tmp_path):
    path = write_table(pd.DataFrame({"label": [1, "b", None], 5: 0}), tmp_path / "table.parquet")
    assert read_table(path).label.dropna().tolist() == ["1", "b"]


@pytest.mark.parametrize("name", ["tracks.csv", "summary.json", "source.parquet"])
def test_the_users_file_is_never_overwritten(result, tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}', encoding="utf-8")
    before = contents(tmp_path)
    with pytest.raises(step.InputError, match=name):
        result.save(tmp_path, html=False)
    assert contents(tmp_path) == before


def test_saving_again_replaces_only_that_result(result, tmp_path):
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    result.save(tmp_path, html=False)
    write_folder(tmp_path, {"states": pd.DataFrame({"D": [1]})}, {}, kind="states")
    (tmp_path / "tracks.csv").write_text("edited", encoding="utf-8")
    result.save(tmp_path, "parquet", html=False)
    assert {path.name for path in tmp_path.glob("*.csv")} == {"states.csv", "tracks.csv"}
    assert (tmp_path / "notes.txt").read_text(encoding="utf-8") == "mine"
    assert_same(step.load_result(tmp_path), result)


@pytest.mark.parametrize("earlier", [False, True])
def test_an_interrupted_save_leaves_things_as_they_were(result, tmp_path, monkeypatch, earlier):
    if earlier:
        result.save(tmp_path / "out", "parquet", html=False)
    before = contents(tmp_path)

    def write_until_segments(table, path):
        if path.stem == "segments":
            raise KeyboardInterrupt
        write_table(table, path)

    monkeypatch.setattr(folders, "write_table", write_until_segments)
    with pytest.raises(KeyboardInterrupt):
        result.save(tmp_path / "out", html=False)
    assert contents(tmp_path) == before


def test_a_crash_between_renames_is_noticed_and_mended(result, tmp_path, monkeypatch):
    result.save(tmp_path, html=False)
    changed = replace(result, points=result.points.assign(D=1.0), tracks=result.tracks.assign(D=1.0))
    rename = Path.replace

    def rename_until_tracks(path, target):
        if target == tmp_path / "tracks.csv":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename_until_tracks)
        changed.save(tmp_path, html=False)
    with pytest.raises(step.InputError, match="interrupted"):
        step.load_result(tmp_path)
    assert_same(step.load_result(changed.save(tmp_path, html=False)), changed)


@pytest.mark.parametrize("damage", [lambda t: t.head(5), lambda t: t.sort_values("D"), lambda t: t.drop(columns="D")])
def test_a_damaged_table_is_named(result, tmp_path, damage):
    result.save(tmp_path, html=False)
    write_table(damage(result.points), tmp_path / "points.csv")
    with pytest.raises(step.InputError, match="points.csv"):
        step.load_result(tmp_path)


def test_other_folders_are_refused(result, tmp_path):
    with pytest.raises(step.InputError, match="no summary.json"):
        step.load_result(tmp_path)
    path = result.save(tmp_path, html=False) / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99}), encoding="utf-8")
    with pytest.raises(step.InputError, match="Upgrade"):
        step.load_result(tmp_path)
    with pytest.raises(step.InputError, match="is a file"):
        result.save(path, html=False)


def test_format_1_keeps_opening(tmp_path):
    """The fixture was saved once. Never regenerate it: users have folders like it."""
    old = step.load_result(Path(__file__).parent / "data" / "format_1")
    assert old.tracks.track.tolist() == ["007", "=2"] and old.units.diffusion == "µm²/s"
    assert old.points.x.tolist() == [0, 0.5, 0.25, 1, 1.5, 1.25, 4] and old.source.table.mass.sum() == 28
    assert old.tracks.motion.iloc[1] == "undetermined" and old.points.D.notna().sum() == 6
    assert "2 tracks, 7 points" in str(old) and old.msd().n_pairs.sum() == 15
    assert step.load_result(old.save(tmp_path, html=False)).points.equals(old.points)
