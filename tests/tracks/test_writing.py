"""Writing back."""

import csv

import numpy as np
import pandas as pd
import pytest

from step import InputError, read_tracks
from step.core import write_table
from step.evaluation import andi2_segments
from step.tracks import Units, to_napari, with_own_columns, write_andi1, write_andi2


@pytest.mark.parametrize("name", ["points.csv", "points.parquet"])
def test_written_points_read_back_with_their_text(name, clean, tmp_path, check):
    ids = ["'=1", "<script>", "=1+1"]
    tracks = read_tracks({"=cell": clean.assign(track=np.repeat(ids, 12), mass=clean.x)})
    path = write_table(with_own_columns(tracks.table.iloc[:, :5].assign(D=0.5), tracks), tmp_path / name)
    back = read_tracks(path)
    check(back, ids=ids)
    assert back.movies == ["=cell"] and back.table.mass.equals(clean.x.rename("mass"))
    if name.endswith("csv"):
        cells = csv.reader(path.read_text(encoding="utf-8").splitlines())
        assert not any(cell.startswith("=") for row in cells for cell in row)


def test_napari(clean):
    points = read_tracks({"a": clean.assign(z=-clean.x), "b": clean.assign(z=clean.y)}, pixel_size=(2, 2, 5)).table
    points["motion"] = pd.Categorical(["free", None] * 36, ["immobile", "free"])
    with pytest.raises(InputError, match="movie="):
        to_napari(points)
    data, properties = to_napari(points, movie="a", pixel_size=(2, 2, 5), fill=-1)
    assert np.allclose(data, clean.assign(z=-clean.x)[["track", "frame", "z", "y", "x"]])
    assert list(properties) == ["motion"] and properties["motion"].tolist() == [1, -1] * 18


def test_napari_gets_no_nan_and_keeps_its_colour_scale(clean):
    points = read_tracks(clean).table.assign(D=[np.nan, 2.0, 5.0] * 12, alpha=np.nan, mass=[np.inf, 1.0] * 18)
    points["state"] = pd.array([None, 0, 1] * 12, "Int8")
    _, properties = to_napari(points)
    assert all(np.isfinite(values).all() for values in properties.values())
    assert properties["D"][:3].tolist() == [2, 2, 5] and properties["has_D"][:3].tolist() == [0, 1, 1]
    assert properties["state"][:3].tolist() == [-1, 0, 1] and not properties["has_alpha"].any()


@pytest.mark.parametrize(("axes", "shown"), [("x", [0, 1]), ("xy", [2, 1]), ("xz", [3, 0, 1]), ("xyz", [3, 2, 1])])
def test_napari_takes_the_pixel_size_that_tracks_remember(axes, shown, clean):
    tracks = read_tracks(clean.assign(y=2 * clean.x, z=3 * clean.x), pixel_size=(0.1, 0.2, 0.5)).select(axes=axes)
    assert np.allclose(to_napari(tracks.table, pixel_size=tracks.pixel_size[0])[0][:, 2:], np.outer(clean.x, shown))
    unknown = read_tracks(clean)
    assert np.allclose(to_napari(unknown.table, pixel_size=unknown.pixel_size[0])[0][:, -1], clean.x)


@pytest.mark.parametrize(("folder", "written"), [("track_2", "track_2/exp_0"), ("exp_4", "exp_4")])
def test_andi_2_of_one_experiment_is_where_the_scorer_looks_and_is_what_we_score(folder, written, tmp_path):
    segments = pd.DataFrame({"movie": "trajs_fov_0", "track": 2, "start": [5, 15], "stop": [15, 25], "n_points": 10})
    segments = segments.assign(D=[1.0, 0.1], alpha=[2.1, np.nan], motion=["directed", "immobile"])
    ensemble, field = write_andi2(tmp_path / folder, segments, Units())
    assert (ensemble, field) == (tmp_path / written / "ensemble_labels.txt", tmp_path / written / "fov_0.txt")
    scored = andi2_segments(segments)[["K", "alpha", "state", "stop"]].to_numpy().ravel().tolist()
    assert np.loadtxt(field, delimiter=",")[1:].tolist() == scored == [1, 2, 3, 10, 0, 0, 0, 20]


def test_andi_1_follows_the_task_file_and_spares_it(write):
    task = write("".join(f"{dim};" + ";".join(["1", "2"] * 5 * dim) + "\n" for dim in (2, 1, 2)), "task1.txt")
    tables = []
    for dim in (1, 2):
        points = read_tracks(task, columns={"dim": dim}).table
        tracks = points.drop_duplicates("track")[["movie", "track"]]
        tables.append((points, tracks.assign(alpha=tracks.track / 2)))
    with pytest.raises(InputError, match="exists already"):
        write_andi1(task, 1, tables)
    assert write_andi1(task.with_name("out.txt"), 1, tables).read_text(encoding="utf-8") == "2;0\n1;0.5\n2;1\n"
    with pytest.raises(InputError, match="model='anomalous'"):
        write_andi1(task.with_name("other.txt"), 2, tables)


def test_andi_2(tmp_path):
    segments = pd.DataFrame({"movie": ["exp_1_trajs_fov_0", "exp_1_trajs_fov_1"], "track": 2, "start": 5, "stop": 25})
    segments = segments.assign(n_points=20, D=[1.0, 3.0])
    ensemble, _, second = write_andi2(tmp_path, segments, Units())
    assert second == tmp_path / "exp_1" / "fov_1.txt" and second.read_text(encoding="utf-8") == "2,3,1,2,20\n"
    assert np.loadtxt(ensemble, skiprows=1).tolist() == [1, 0, 2, 1, 1]
    with pytest.raises(InputError, match="px²/frame"):
        write_andi2(tmp_path / "other", segments, Units("µm", "s"))
    with pytest.raises(InputError, match="Two movies"):
        write_andi2(tmp_path / "other", segments.assign(movie=["a", "b"]), Units())
    assert not (tmp_path / "other").exists()
