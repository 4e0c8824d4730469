"""Arrays, DataFrames, folders and movies, and narrowing the result."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from step import InputError, Tracks, read_tracks
from step.tracks import list_movies


@pytest.mark.parametrize(
    "source, lengths, dim",
    [
        (np.arange(10).reshape(5, 2), [5], 2),
        (np.arange(5.0), [5], 1),
        (np.arange(24, dtype=np.float32).reshape(2, 4, 3), [4, 4], 3),
        ([np.ones((3, 2)), np.ones((1, 2))], [3, 1], 2),
        ([np.ones(3), np.ones(2)], [3, 2], 1),
        ([[0, 1], [2, 3], [4, 5]], [3], 2),
        ([[[0, 1], [2, 3]], [[4, 5]]], [2, 1], 2),
        (np.ma.masked_greater(np.arange(12.0).reshape(2, 3, 2), 9), [3, 2], 2),
    ],
)
def test_arrays(source, lengths, dim):
    tracks = read_tracks(source)
    assert tracks.lengths.tolist() == lengths and tracks.ids.tolist() == list(range(len(lengths)))
    assert tracks.frames.tolist() == [frame for length in lengths for frame in range(length)]
    assert tracks.dim == dim and tracks.positions.dtype == np.float64 and tracks.positions.flags.c_contiguous


@pytest.mark.parametrize(
    "source",
    [None, 3, [], {}, "", "absent.csv", np.zeros((0, 2)), np.zeros((2, 50)), np.zeros((1, 2, 3, 2)), [["a", "b"]]]
    + [[np.ones((3, 2)), np.ones((3, 3))], np.full((3, 2), np.nan), np.full((3, 2), np.inf), pd.DataFrame()]
    + [pd.DataFrame(columns=["track", "frame", "x"]), pd.DataFrame(columns=["movie", "track", "frame", "x"])],
)
def test_bad_sources(source):
    with pytest.raises(InputError):
        read_tracks(source)


def test_dataframes_are_neither_changed_nor_shared(clean, check):
    table = clean.assign(mass=1.0).set_index("frame", drop=False)
    before = table.copy()
    tracks = read_tracks(table)
    pd.testing.assert_frame_equal(table, before)
    table.iloc[:, :] = 0
    check(tracks)
    assert (tracks.table.mass == 1).all()


@pytest.mark.parametrize("dtype", ["Int64", "uint8", "float32", "category", "object", "int64[pyarrow]"])
def test_column_types(dtype, clean, check):
    check(read_tracks(clean.astype({"track": dtype, "frame": dtype})[::-1]))


def test_short_and_still_tracks_and_huge_gaps_are_kept():
    tracks = read_tracks(pd.DataFrame({"track": [0, 1, 1], "frame": [4, 10**9, 0], "x": 1.0, "y": 1.0}))
    assert tracks.lengths.tolist() == [1, 2] and tracks.frames.tolist() == [4, 0, 10**9] and tracks.dim == 2


def test_tracks_are_read_once(clean):
    tracks = read_tracks(clean)
    assert read_tracks(tracks) is tracks
    with pytest.raises(InputError, match="read already"):
        read_tracks(tracks, dt=0.1)


def test_files_are_movies(clean, write, tmp_path):
    paths = [write(clean, "b.csv"), write(clean[:12].assign(track="one", ep=0.1), "a.tsv")]
    write(b"II*\0", "movie.tif")
    for source in (tmp_path, paths, tmp_path.glob("*sv")):
        tracks = read_tracks(source, dt={"a": 0.1, "b.csv": 0.2})
        assert tracks.movies == ["a", "b"] and tracks.dt.tolist() == [0.1, 0.2]
        assert tracks.ids.tolist() == ["one", "10", "127", "3"] and np.isnan(tracks.errors).sum() == 72
    assert read_tracks(paths, dt=[0.2, 0.1]).dt.tolist() == [0.1, 0.2]
    with pytest.raises(InputError, match="no value for the movie 'b'"):
        read_tracks(paths, dt={"a": 0.1})
    with pytest.raises(InputError, match="per axis or per movie"):
        read_tracks(paths, pixel_size=[0.1, 0.16])
    with pytest.raises(InputError, match="twice"):
        read_tracks([tmp_path, paths[0]])


def test_movie_names_are_unique_whatever_the_letter_case(write):
    names = ["wt/cell.csv", "ko/CELL.csv", "ko/a.csv", "ko/a.xml", "x/1/t.csv", "y/1/t.csv"]
    found = list_movies([write("", name) for name in names])
    assert list(found) == ["wt_cell", "ko_CELL", "a.csv", "a.xml", "x_1_t", "y_1_t"]


def test_unlike_movies_are_never_pooled(clean):
    movies = {"a": clean, "b": clean.rename(columns={"x": "x_um", "y": "y_um"})}
    with pytest.raises(InputError, match="different units"):
        read_tracks(movies)
    assert read_tracks(movies, pixel_size={"a": 0.1, "b": None}).units.length == "µm"
    with pytest.raises(InputError, match="2D.*3D"):
        read_tracks([clean, clean.assign(z=clean.x)])


def test_a_movie_column_separates_the_same_ids(clean, write):
    both = pd.concat([clean.assign(cell=2), clean.assign(cell=1)])
    with pytest.raises(InputError, match=r"track 3 .* frame 95.*columns=\{'movie'"):
        read_tracks(write(both))
    tracks = read_tracks(write(both), columns={"movie": "cell"}, dt={1: 0.1, 2: 0.2})
    assert tracks.movies == ["1", "2"] and tracks.n_tracks == 6 and tracks.dt.tolist() == [0.1, 0.2]
    assert read_tracks(both.rename(columns={"cell": "File name"})).n_tracks == 6
    assert read_tracks(clean.assign(file=clean.frame.astype(str) + ".tif")).n_tracks == 3


def test_a_few_duplicates_keep_their_rows_and_warn_once(clean):
    with pytest.warns(UserWarning, match="1 track.* track 10 .* frame 97") as caught:
        tracks = read_tracks(pd.concat([clean, clean[14:15]]))
    assert len(caught) == 1 and tracks.n_points == 37 and tracks.duplicated.tolist() == [False, True, False]
    assert tracks.usable.tolist() == [True, False, True]


def test_select_agrees_with_pandas(clean):
    tracks = read_tracks({"a": clean.assign(z=clean.x, ep=0.1), "b": clean.assign(z=clean.y)[:5]})
    table = tracks.table.query("97 <= frame < 105 and 48 <= x <= 51")
    table = table[table.groupby(["movie", "track"]).x.transform("size").between(4, 8)].reset_index(drop=True)
    assert 0 < len(table) < 24
    for region in ({"x": (48, 51)}, (48, 51, None, None), [(48, 51)]):
        narrowed = tracks.select(frames=range(97, 105), region=region, min_length=4, max_length=8)
        pd.testing.assert_frame_equal(narrowed.table, table)
    flat = tracks.select(axes="xz", movies="b")
    assert flat.axes == ("x", "z") and flat.movies == ["b"] and np.array_equal(flat.positions, clean[["x", "y"]][:5])


@pytest.mark.parametrize(
    "limits",
    [{"frames": (5, 1)}, {"frames": 3}, {"min_length": 99}, {"axes": "xz"}, {"region": (1, 2, 3)}, {"movies": "b"}],
)
def test_bad_selections(limits, clean):
    with pytest.raises(InputError, match=next(iter(limits))):
        read_tracks(clean).select(**limits)


@pytest.mark.parametrize("ids", [(3, 10, 127), ("a", "a#2", "b")])
def test_cut_keeps_every_point(ids, clean):
    table = clean.assign(track=np.repeat(ids, 12), x=clean.x + 100 * (clean.frame > 100), row=clean.index)
    pieces = read_tracks(table).cut(20)
    assert pieces.lengths.tolist() == [6] * 6 and pieces.ids.tolist() == sorted(set(pieces.ids.tolist()))
    back = pieces.table.sort_values("row")
    assert back.source_track.tolist() == table.track.tolist() and back.x.tolist() == table.x.tolist()


def test_restore(clean):
    tracks = read_tracks({"a": clean.assign(ep=0.1), "b": clean}, dt={"a": 1, "b": 2}, pixel_size=0.1)
    restored = Tracks.restore(tracks.table, json.loads(json.dumps(tracks.metadata())))
    for name in ("positions", "frames", "offsets", "ids", "movie_index", "dt", "errors", "movies", "units", "axes"):
        np.testing.assert_equal(getattr(restored, name), getattr(tracks, name))


def test_format_1_restores(clean):
    metadata = {"format_version": 1, "units": {"length": "µm", "time": "s"}, "axes": ["x", "y"], "dt": {"a": 0.5}}
    tracks = Tracks.restore(clean.assign(movie="a"), metadata | {"has_errors": False, "notes": []})
    assert tracks.lengths.tolist() == [12] * 3 and tracks.dt.tolist() == [0.5] and tracks.selection == []
    np.testing.assert_equal(tracks.pixel_size, [[np.nan, np.nan]])


def test_pixel_size_and_selection_follow_the_tracks(clean):
    table = clean.assign(z=clean.x)
    sources = {"a": table, "b": table.rename(columns={"x": "x [µm]"}), "c": table, "d": table}
    tracks = read_tracks(sources, pixel_size={"a": 0.2, "b": 1, "c": (0.1, 0.2, 0.5), "d": 0.001})
    assert tracks.selection == [] and tracks.select().selection == []
    tracks = tracks.cut(np.float32(1.5)).select(movies=("d", "c", "b"), axes="ZX", frames=slice(None, np.int64(100)))
    restored = Tracks.restore(tracks.table, json.loads(json.dumps(tracks.metadata(), allow_nan=False)))
    np.testing.assert_equal(restored.pixel_size, [[np.nan, np.nan], [0.1, 0.5], [np.nan, np.nan]])
    assert restored.selection == [{"max_step": 1.5}, {"frames": [None, 100], "axes": "xz", "movies": ["b", "c", "d"]}]


@pytest.mark.parametrize(
    ("unit", "width", "given", "pixel"),
    [("micron", 0.16, None, 0.16), ("nm", 160, None, 0.16), ("micron", 1, 0.2, 0.2)],
)
def test_trackmate_states_its_pixel(unit, width, given, pixel, clean, clean_edges, model_xml, write):
    tracks = read_tracks(write(model_xml(clean, clean_edges, unit=unit, width=width)), pixel_size=given)
    np.testing.assert_allclose(tracks.pixel_size, [[pixel, pixel]])
    assert tracks.selection == []


def test_reading_a_table_imports_nothing_heavy(clean, write):
    code = "import sys, step; step.read_tracks(sys.argv[1]); print({'torch', 'scipy', 'h5py', 'lxml'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code, write(clean)], text=True).strip() == "set()"
