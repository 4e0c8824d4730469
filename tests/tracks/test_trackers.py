"""Tables without a header, and the files of u-track, vbSPT, msdanalyzer, napari, Icy, pandas, Picasso and others."""

import io
import json
import pickle
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from step import InputError, read_tracks

ORDER, POSITIONS = ["x", "y", "frame", "track"], {"x": 0, "y": 1, "frame": 2, "track": 3}


def saved(save, *arguments, **options):
    buffer = io.BytesIO()
    save(buffer, *arguments, **options)
    return buffer.getvalue()


def cells(arrays):
    result = np.empty(len(arrays), object)
    for i, array in enumerate(arrays):
        result[i] = array
    return result


WITHOUT_NAMES = {
    "commas": lambda t: t.to_csv(index=False, header=False),
    "tabs and a title": lambda t: "x and y by frame\n\n" + t.to_csv(index=False, header=False, sep="\t"),
    "decimal commas": lambda t: t.to_csv(index=False, header=False, sep=";", decimal=","),
    "final separators": lambda t: t.assign(end="").to_csv(index=False, header=False, lineterminator="\r\n"),
    "a first row that ends empty": lambda t: t.assign(speed=t.x.diff()).to_csv(index=False, header=False),
    "numbered columns": lambda t: pd.DataFrame(t.to_numpy()).to_csv(index=False),
    "r's names": lambda t: "A title\n" + t.to_csv(index=False, header=["V1", "V2", "V3", "V4"], sep=" "),
    "savetxt": lambda t: saved(np.savetxt, t),
    "savetxt with a comment": lambda t: saved(np.savetxt, t, header="made on Monday", delimiter=","),
    "sheet": lambda t: saved(t.to_excel, index=False, header=False, startrow=2),
    "npy": lambda t: saved(np.save, t.to_numpy()),
    "mat": lambda t: saved(savemat, {"tracks": t.to_numpy(), "rates": np.eye(2), "dt": 0.02}),
}


@pytest.mark.parametrize("name", WITHOUT_NAMES)
def test_positions(name, clean, write, check):
    path = write(WITHOUT_NAMES[name](clean[ORDER]))
    check(read_tracks(path, columns=POSITIONS))
    check(read_tracks(path, columns={role: str(position) for role, position in POSITIONS.items()}))
    with pytest.raises(InputError, match="columns="):
        read_tracks(path)
    with pytest.raises(InputError, match="no column 9"):
        read_tracks(path, columns=POSITIONS | {"x": 9})


def test_positions_in_tables_with_names(clean, write, check):
    table = clean[ORDER].set_axis(list("abcd"), axis=1)
    for source in (table, table.rename_axis("row"), write(table), write(clean[ORDER], "named.csv")):
        check(read_tracks(source, columns=POSITIONS))


def test_a_header_with_another_separator_than_its_rows(clean, write, check):
    for delimiter in ",\t":
        check(read_tracks(write(saved(np.savetxt, clean, header="track frame x y", delimiter=delimiter))))


def test_slimfast_and_trc_are_known_by_their_layout(clean, write, check):
    noise = np.random.default_rng(0).uniform(1, 9, (36, 4))
    for end in ("\n", "\t\n"):
        check(read_tracks(write(saved(np.savetxt, np.c_[clean[ORDER], noise], delimiter="\t", newline=end))))
    check(read_tracks(write(saved(np.savetxt, np.c_[clean, noise[:, 0], clean.index]), "a/cell.trc").parent))
    with pytest.raises(InputError, match="'frame': 0, 'track': 1"):
        read_tracks(write(saved(np.savetxt, np.c_[clean[["frame", "track", "x", "y"]], noise[:, :2]])))


def test_napari(clean, check):
    check(read_tracks(clean[["track", "frame", "y", "x"]].to_numpy()))
    deep = clean.assign(z=clean.x / 2).sort_values("frame")[["track", "frame", "z", "y", "x"]].to_numpy()
    assert np.array_equal(read_tracks(deep).positions, clean[["x", "y", "x"]] * [1, 1, 0.5])
    with pytest.raises(InputError, match="'frame': 0, 'track': 1"):
        read_tracks(clean[["frame", "track", "y", "x"]].to_numpy())


@pytest.mark.parametrize("store", [np.asarray, lambda matrix: csc_array(np.nan_to_num(matrix))])
@pytest.mark.parametrize("compressed", [False, True])
def test_utrack(store, compressed, write):
    def compound(xs, events):
        values = np.array(xs)[..., None] * [1, 2, 0, 0, 0, 0, 0, 0] + [0, 0, 0, 9, 0.1, 0.2, 0, 1]
        return store(values.reshape(len(xs), -1)), np.array(events)

    nan = np.nan
    with_gap = compound([[1, nan, 2]], [[4, 1, 1, nan], [6, 2, 1, nan]])
    events = [[2, 1, 1, nan], [3, 1, 2, 1], [5, 2, 2, 1], [5, 2, 1, nan]]
    split_and_merge = compound([[3, 4, 5, 6], [nan, 7, 8, nan]], events)
    struct = np.array([with_gap, split_and_merge], [("tracksCoordAmpCG", object), ("seqOfEvents", object)])
    workspace = {"costMatrices": {"a": 1}, "tracksFinal": struct}
    tracks = read_tracks(write(saved(savemat, workspace, do_compression=compressed)))
    points = tracks.table.groupby("track")[["frame", "x"]].agg(list)
    assert points.frame.tolist() == [[4, 6], [2, 3, 4, 5], [3, 4]]
    assert points.x.tolist() == [[1, 2], [3, 4, 5, 6], [7, 8]]
    assert tracks.table.source_track.tolist() == [0] * 2 + [1] * 6 and np.allclose(tracks.errors, [0.1, 0.2])


def test_cell_arrays(clean, write, check):
    def read(arrange, name="tracks", columns=None, **others):
        tracks = cells([arrange(track).to_numpy() for _, track in clean.groupby("track")])
        return read_tracks(write(saved(savemat, {name: tracks, **others})), columns=columns)

    msdanalyzer = read(lambda t: t[["frame", "x", "y"]] * [0.05, 1, 1])
    check(msdanalyzer, ids=[0, 1, 2])
    assert msdanalyzer.dt == [0.05]
    check(read(lambda t: t[["y", "frame", "x"]], columns={"x": 2, "y": 0, "frame": 1}), ids=[0, 1, 2])
    for arrange in (lambda t: t[["x", "y"]], lambda t: t[["x", "y"]].assign(state=t.frame % 2)):
        vbspt = read(arrange, "finalTraj", timestep=0.003, transMat=np.eye(2))
        assert np.array_equal(vbspt.positions, clean[["x", "y"]]) and vbspt.dt == [0.003]
    other = cells([np.ones((2, 2)), np.ones((3, 2))])
    with pytest.raises(InputError, match="'variable'"):
        read(lambda t: t[["x", "y"]], tracks_2=other)
    assert read(lambda t: t[["x", "y"]], columns={"variable": "tracks_2"}, tracks_2=other).n_points == 5


def test_cell_arrays_in_hdf5(clean, write, check):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=512) as file:
        parts = [file.create_dataset(f"#refs#/{i}", data=t[["frame", "x", "y"]].T) for i, t in clean.groupby("track")]
        file.create_dataset("a", data=[[part.ref] for part in parts], dtype=h5py.ref_dtype)
        file["a"].attrs["MATLAB_class"] = np.bytes_("cell")
    check(read_tracks(write(b"MATLAB 7.3 MAT-file" + buffer.getvalue()[19:])), ids=[0, 1, 2])


def test_icy(clean, write, check):
    def detection(t, x, y, kind):
        return f'<detection t="{t}" x="{x}" y="{y}" z="-1" classname="plugins.Spot" type="{kind}"/>'

    xml, rows = "", [[None]]
    for i, (_, track) in enumerate(clean.groupby("track")):
        points = [*((s.frame, s.x, s.y, 0) for s in track.itertuples()), (107, 1.5, 1.5, 1)]
        xml += f'<track id="{-i}">' + "".join(detection(*p[:3], p[3] + 1) for p in points) + "</track>"
        rows += [["track #", i], [None, None, "t", "x", "y", "z", "virtual"]]
        rows += [*([None, None, *p[:3], 0, p[3]] for p in points), [None]]
    check(read_tracks(write(f'<root><trackfile version="1"/><trackgroup>{xml}</trackgroup></root>')), ids=[0, 1, 2])
    rows = [row + [None] * (7 - len(row)) for row in rows]
    check(read_tracks(write(saved(pd.DataFrame(rows).to_excel, index=False, header=False))), ids=[0, 1, 2])


def pandas_fixed(group, table, index=None):
    """A DataFrame as pandas stores it by default, with a block for each type."""
    blocks = [table.select_dtypes(kind) for kind in ("float", "int", object)]
    blocks = [block for block in blocks if block.shape[1]]
    group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=len(blocks))
    group["axis0"], group["axis1"] = np.array(list(table), "S"), table.index.to_numpy()
    group["axis1"].attrs["name"] = np.bytes_(index or "N.")
    for i, block in enumerate(blocks):
        group[f"block{i}_items"] = np.array(list(block), "S")
        if block.to_numpy().dtype == object:
            pickled = group.create_dataset(f"block{i}_values", (1,), h5py.vlen_dtype(np.uint8))
            pickled[0] = np.frombuffer(pickle.dumps(block.to_numpy()), np.uint8)
        else:
            group[f"block{i}_values"] = block.to_numpy()


def test_pandas_fixed_format(clean, tmp_path, check):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        pandas_fixed(file.create_group("features"), clean.drop(columns="track"))
        pandas_fixed(file.create_group("cell/tracks"), clean.set_index("frame").assign(label=[()] * 36), "frame")
    check(read_tracks(path))
    assert "pickles were left out: label" in read_tracks(path).notes[0]
    with pytest.raises(InputError, match="'label' as a pickle"):
        read_tracks(path, columns={"movie": "label"})
    with h5py.File(path, "w") as file:
        for frame, spots in clean.groupby("frame"):
            pandas_fixed(file.create_group(f"Frame_{frame}"), spots)
    check(read_tracks(path))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pandas_table_format_is_read_without_unpickling(clean, tmp_path, check):
    def pickled(value):
        return np.bytes_(pickle.dumps(value, protocol=0))

    blocks = [("values_block_0", "f8", (2,)), ("values_block_1", "S4", (1,))]
    records = np.zeros(36, [("index", "i8"), *blocks, ("frame", "i8")])
    records["values_block_0"], records["frame"] = clean[["y", "x"]], clean.frame
    records["values_block_1"] = np.repeat([["Δa".encode()], ["Δb".encode()], ["Δc".encode()]], 12, axis=0)
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["a/table"] = records
        file["a"].attrs.update(pandas_type=np.bytes_("frame_table"), info=pickled(Touch(tmp_path / "ran")))
        file["a"].attrs["non_index_axes"] = pickled([(1, ["y", "x", "frame", "particle"])])
        for field, names in (("values_block_0", ["y", "x"]), ("values_block_1", ["particle"]), ("frame", ["frame"])):
            file["a/table"].attrs[f"{field}_kind"] = pickled(names)
    check(read_tracks(path), ids=["Δa", "Δb", "Δc"])
    assert not (tmp_path / "ran").exists()


def test_picasso(clean, tmp_path, write, check):
    with h5py.File(path := tmp_path / "a.hdf5", "w") as file:
        file["locs"] = clean.rename(columns={"track": "group"}).assign(lpx=0.1, lpy=0.1).to_records(index=False)
    with pytest.raises(InputError, match="need tracking first"):
        read_tracks(path)
    check(read_tracks(path, columns={"track": "group"}))
    write("Frames: 200\nPixelsize: 130\n---\nGenerated by: Picasso Render\n", "a.yaml")
    check(read_tracks(path, columns={"track": "group"}), 0.13)


def test_hdf5_is_not_followed_into_other_files_or_past_the_limits(clean, tmp_path):
    records = clean.to_records(index=False)
    records.tofile(tmp_path / "other")
    for options, cause in [
        ({"shape": (36,), "external": [(str(tmp_path / "other"), 0, records.nbytes)]}, "other files"),
        ({"shape": (10**8,), "chunks": (100,)}, "limit for compressed files"),
    ]:
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_dataset("locs", dtype=records.dtype, **options)
        with pytest.raises(InputError, match=cause):
            read_tracks(tmp_path / "a.h5")


@pytest.mark.parametrize("nested", [True, False])
def test_minflux(nested, write):
    common, iteration = [("tid", "i4"), ("tim", "f8"), ("vld", "?")], [("itr", "i4"), ("loc", "f8", 3), ("efo", "f4")]
    iterations = np.zeros((5, 2), iteration)
    iterations["itr"], iterations["loc"][:, 0] = [0, 1], 1e-6
    iterations["loc"][:, 1, :2] = np.array([1, 3, 5, 7, 99])[:, None] * 1e-9
    records = np.zeros(5, [*common, ("itr", iteration, 2)]) if nested else np.zeros((5, 2), common + iteration)
    records["tim"].T[:], records["vld"].T[:] = [0.001, 0.004, 0.0123, 0.031, 0.0377], [1, 1, 1, 1, 0]
    for name in ("itr", "loc"):
        (records["itr"] if nested else records)[name] = iterations[name]
    path = write(saved(np.save, records.ravel()))
    with pytest.raises(InputError, match="irregular.*Pass dt"):
        read_tracks(path)
    tracks = read_tracks(path, dt=0.01)
    assert tracks.frames.tolist() == [0, 1, 3] and tracks.units.diffusion == "µm²/s"
    np.testing.assert_allclose(tracks.positions, [[0.002] * 2, [0.005] * 2, [0.007] * 2])


@pytest.mark.parametrize("clusters, ids", [(False, (3, 10, 127)), (True, ("1/1", "2/1", "3/1"))])
def test_mtrackj(clusters, ids, clean, write, check):
    lines = ["MTrackJ 1.5.1 Data File", "Displaying true true true 1 2 0 0 100 10 0", "Assembly 1 FF0000", "Cluster 1"]
    for i, (number, track) in enumerate(clean.groupby("track")):
        lines += [f"Cluster {i + 1} FF0000", "Track 1"] if clusters else [f"Track {number} FF0000 true"]
        lines += [f"Point {s.Index} {s.x} {s.y} 1.0 {s.frame}.0 1.0" for s in track.itertuples()]
    check(read_tracks(write("\r\n".join([*lines, "End of MTrackJ Data File"]))), ids=ids)
    with pytest.raises(InputError, match="truncated"):
        read_tracks(write("\n".join(lines)))


def test_other_formats_are_told_what_they_are(clean, write):
    def archive(buffer):
        with zipfile.ZipFile(buffer, "w") as file:
            file.writestr("model.raw", "")

    def imaris(buffer):
        with h5py.File(buffer, "w") as file:
            file.create_group("DataSetInfo")

    for content, what in [
        (clean.to_json(orient="records", indent=1), "JSON"),
        (json.dumps(clean.to_numpy().tolist()), "JSON"),
        ("<!DOCTYPE html><html>", "web page"),
        ('<?xml version="1.0"?><OME><Image/></OME>', "root <OME>"),
        (saved(clean.to_feather), "Feather"),
        (b"\xda\xce\xbe\x0a\0\0", "movie"),
        (saved(archive), "zip archive that holds 'model.raw'"),
        (saved(imaris), "from Imaris"),
        (saved(savemat, {"name": "cell 1"}), r"name \(char\)"),
        (saved(np.save, cells([np.ones((2, 2)), np.ones((3, 2))])), "pickled"),
    ]:
        with pytest.raises(InputError, match=what) as error:
            read_tracks(write(content))
        assert "damaged" not in str(error.value)


@pytest.mark.filterwarnings("ignore:.*two points in one frame")
def test_public_files_of_further_trackers(reference):
    for entry in json.loads((reference / "more_tracks" / "manifest.json").read_text(encoding="utf-8")):
        tracks = read_tracks(reference / "more_tracks" / entry["file"])
        assert (tracks.n_tracks, tracks.n_points) == (entry["n_tracks"], entry["n_points"]), entry["file"]
        assert tracks.positions[:, 0].sum() == pytest.approx(entry["sum_x"], rel=1e-9), entry["file"]
