"""Units, times and per-point errors."""

import json

import numpy as np
import pandas as pd
import pytest

from step import InputError, read_tracks


def in_unit(table, unit):
    return table.rename(columns={"x": f"x [{unit}]", "y": f"y [{unit}]"})


def timed(table, step, name="t"):
    return table.drop(columns="frame").assign(**{name: table.frame * step})


@pytest.mark.parametrize("unit, scale", [("m", 1e6), ("mm", 1e3), ("um", 1), ("microns", 1), ("nm", 1e-3)])
def test_stated_lengths_become_micrometres(unit, scale, clean, write, check):
    tracks = read_tracks(write(in_unit(clean, unit)))
    check(tracks, scale)
    assert tracks.units.diffusion == "µm²/frame"


def test_nothing_is_invented(clean, check):
    for table in (clean, in_unit(clean, "px"), in_unit(clean, "inch")):
        check(read_tracks(table))
        assert read_tracks(table).units.diffusion == "px²/frame"


def test_pixel_size_per_axis(clean, check):
    check(read_tracks(clean.assign(z=0), pixel_size=(0.1, 0.2)), np.array([0.1, 0.2]))
    deep = clean.assign(z=clean.x)
    assert np.allclose(read_tracks(deep, pixel_size=(0.1, 0.1, 0.5)).table.z, clean.x / 2)
    with pytest.raises(InputError, match="3 axes"):
        read_tracks(deep, pixel_size=(0.1, 0.5))


@pytest.mark.parametrize("argument", ["dt", "pixel_size"])
@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, "fast", [1, 2, 3, 4], []])
def test_bad_calibration_names_the_argument(argument, value, clean):
    with pytest.raises(InputError, match=f"^{argument} must be"):
        read_tracks(clean, **{argument: value})


def test_contradictions_are_refused(clean):
    for table, arguments in [
        (in_unit(clean, "µm"), {"pixel_size": 0.16}),
        (clean.assign(time_s=clean.frame * 0.02), {"dt": 0.05}),
        (timed(clean, 0.02), {"dt": 0.05}),
    ]:
        with pytest.raises(InputError, match="one of them is wrong"):
            read_tracks(table, **arguments)
    with pytest.raises(InputError, match="mixes units"):
        read_tracks(clean.rename(columns={"x": "x [nm]", "y": "y [px]"}))


@pytest.mark.parametrize(
    "name, step, dt, expected",
    [
        ("t", 0.02, None, 0.02),
        ("time", 2.5, None, 2.5),
        ("t [ms]", 20, None, 0.02),
        ("Time (min)", 2, None, 120),
        ("t", 20, 0.02, 0.02),
        ("t", 7.48, 0.00748, 0.00748),
        ("t", 20, None, None),
        ("t", 1, None, None),
        ("t", 1, 0.3, 0.3),
        ("t [s]", 1, None, None),
        ("t [s]", 1, 0.3, 0.3),
    ],
)
def test_frames_and_dt_from_times(name, step, dt, expected, clean, check):
    tracks = read_tracks(timed(clean, step, name), dt=dt)
    check(tracks)
    assert tracks.units.time == ("s" if expected else "frame") and tracks.dt[0] == pytest.approx(expected or 1)


def test_rounded_times_with_gaps_over_a_long_movie():
    frames = np.delete(np.arange(30_000), np.r_[5, 100:400])
    table = pd.DataFrame({"track": frames // 7, "t": (frames / 30).round(3), "x": frames % 5})
    tracks = read_tracks(table)
    assert np.array_equal(tracks.frames, frames) and tracks.dt[0] == pytest.approx(1 / 30, rel=1e-6)


def test_tracks_with_clocks_of_their_own():
    tracks = read_tracks(pd.DataFrame({"track": [0, 0, 0, 1, 1], "t": [0, 0.1, 0.3, 0.05, 0.15], "x": 1}))
    assert tracks.dt[0] == pytest.approx(0.1) and np.diff(tracks.frames)[[0, 1, 3]].tolist() == [1, 2, 1]


def test_an_interval_of_one_second_asks_for_dt(clean):
    table = clean.assign(time_s=clean.frame)
    assert read_tracks(table).units.time == "frame" and "Pass dt" in read_tracks(table).notes[0]
    assert read_tracks(table, dt=0.01).dt == [0.01]


def test_minflux_is_averaged_within_frames(write):
    table = pd.DataFrame({"tid": 5, "t": [0.001, 0.004, 0.0123, 0.031, 0.0377], "x": [1, 3, 5, 7, 8], "x_err": 2.0})
    with pytest.raises(InputError, match="irregular.*Pass dt"):
        read_tracks(write(table))
    tracks = read_tracks(write(table), dt=0.01)
    assert tracks.table[["frame", "x", "n_averaged"]].to_numpy().tolist() == [[0, 2, 2], [1, 5, 1], [3, 7.5, 2]]
    assert np.allclose(tracks.errors[:, 0], [2**0.5, 2, 2**0.5])
    on_scan_ticks = table.assign(t=np.array([1, 2, 4, 7, 8]) * 0.0022, efo=1.0)
    assert read_tracks(write(on_scan_ticks), dt=0.01).lengths.tolist() == [2]


def test_errors_are_used_in_their_own_unit(clean):
    assert np.allclose(read_tracks(clean.assign(y_err=0.5, x_err=0.25), pixel_size=0.16).errors, [0.04, 0.08])
    in_nm = clean.assign(**{"uncertainty_xy [nm]": 30})
    assert np.allclose(read_tracks(in_nm, pixel_size=0.16).errors, 0.03)
    assert read_tracks(in_nm).errors is None and "not used" in read_tracks(in_nm).notes[0]
    assert read_tracks(clean.assign(ep=1), columns={"error": None}).errors is None


def test_invalid_errors_are_counted_and_not_used(clean):
    tracks = read_tracks(clean.assign(ep=[-1, 0, np.nan, np.inf] + [0.1] * 32)[::-1])
    assert np.isnan(tracks.errors[:4]).all() and (tracks.errors[4:] == 0.1).all()
    assert tracks.notes[0].startswith("4 point(s)")


@pytest.fixture
def points(clean):
    """Rows as `result.points` has them, for two movies with their own dt."""
    table = pd.concat([clean.assign(movie=name, t=clean.frame * dt) for name, dt in (("a", 0.02), ("b", 1.0))])
    table = table.assign(D=0.5, segment=0, time=7)
    table.attrs["units"] = {"length": "µm", "time": "s"}
    return table


def test_rows_of_a_result_keep_their_units(points, write, tmp_path):
    write(json.dumps({"source": {"units": points.attrs["units"]}}), "summary.json")
    for rows in (points, points[points.frame % 3 == 0], points[points.frame == 100], write(points, "points.csv")):
        tracks = read_tracks(rows)
        assert tracks.units.diffusion == "µm²/s" and tracks.dt.tolist() == [0.02, 1] and not tracks.notes
        with pytest.raises(InputError, match="scale it again"):
            read_tracks(rows, pixel_size=0.16)
    assert points.attrs["units"]["length"] == "µm"


def test_rows_of_a_result_that_lost_their_units_say_so(points, write):
    path = write(points[points.movie == "a"], "filtered.csv")
    assert read_tracks(path).dt == [0.02] and "pixel_size=1" in read_tracks(path).notes[-1]
    assert read_tracks(path, pixel_size=1).units.diffusion == "µm²/s"
    with pytest.raises(InputError, match="twice"):
        read_tracks(path, pixel_size=0.16)


def test_the_table_of_tracks_keeps_its_unit(clean, check):
    again = read_tracks(read_tracks(clean, dt=0.02, pixel_size=0.1).table.copy())
    check(again, 0.1)
    assert again.units.diffusion == "µm²/frame" and "Pass dt" in again.notes[0]
    check(read_tracks(read_tracks(clean).table, pixel_size=0.1), 0.1)
    for name in ("t", "time"):  # The file's own times are not in the unit of the result.
        table = read_tracks(clean.assign(**{name: 20 * clean.frame}), dt=0.02, pixel_size=0.1).table
        assert read_tracks(table).units.diffusion == "µm²/frame" and read_tracks(table, dt=0.02).dt == [0.02]
