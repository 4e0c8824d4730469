"""Results and tracks of format 2 open whole. Running this file made the examples; never make them again."""

import json
from pathlib import Path

import numpy as np
import pytest

import step

FOLDER = Path(__file__).parent / "format_2"
TABLES = ("points", "segments", "tracks", "camera", "drift")


def digest(result):
    """Each table's sums, and what only the experiment holds."""
    sums = {name: getattr(result, name).select_dtypes("number").sum().astype(float).to_dict() for name in TABLES}
    experiment = result.experiment
    measured = {"steps": len(experiment.steps.delta), "positions": float(result.positions.sum())}
    return sums | {"experiment": measured | {"msd": float(result.msd(3)["msd"].sum())}}


def test_a_result_opens_whole():
    result, expected = step.load_result(FOLDER / "result"), json.loads((FOLDER / "result.json").read_text())
    for name, found in digest(result).items():
        assert {column: found[column] for column in expected[name]} == pytest.approx(expected[name], rel=1e-5)
    assert "interpolated" in " ".join(result.notes)
    assert step.fit_states(result, n_states=2, progress=False).table["D"][1] == pytest.approx(2, rel=0.3)


def test_tracks_open_with_their_units_and_columns():
    tracks = step.load_result(FOLDER / "result").source
    assert (tracks.units.length, tracks.dt[0], tracks.lengths.min() >= 4) == ("µm", 0.01, True)
    assert np.allclose(tracks.table["x_err"], 0.03)


if __name__ == "__main__":
    from step.data import simulate_population

    table = simulate_population([0.05, 2], [0.5, 0.5], n_points=900, lifetime=20, seed=0)
    table["frame"] -= table.groupby("track")["frame"].transform("min")
    table = table[table["frame"] < 20].assign(x=lambda t: t["x"] + 0.02 * t["frame"], x_err=0.03, y_err=0.03)
    table.loc[table["frame"] % 8 == 2, ["x", "y"]] = np.nan
    table[["x", "y"]] = table.groupby("track")[["x", "y"]].transform(lambda x: x.interpolate(limit_area="inside"))
    tracks = step.read_tracks(table.dropna(), dt=0.01, pixel_size=1).select(min_length=4)
    result = step.analyze(tracks, drift=True, progress=False)
    result.save(FOLDER / "result", format="parquet", html=False)
    (FOLDER / "result.json").write_text(json.dumps(digest(result)) + "\n")
