"""XML, MAT, workbook, Parquet, NumPy and AnDi files, and the limits on all files."""

import gzip
import io
import json
import pickle
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from step import InputError, read_tracks
from step.tracks.readers import limits


def test_trackmate_model(clean, clean_edges, model_xml, write, check):
    tracks = read_tracks(write(gzip.compress(model_xml(clean, clean_edges).encode()), "cell.txt"))
    check(tracks)
    assert tracks.units.diffusion == "µm²/s" and tracks.dt == [0.02]
    assert np.array_equal(tracks.table.QUALITY, clean.index / 2)
    assert read_tracks(write(model_xml(clean, clean_edges, visible=[10]))).ids.tolist() == [10]
    with pytest.raises(InputError, match="no visible tracks"):
        read_tracks(write(model_xml(clean, clean_edges, visible=[])))
    with pytest.raises(InputError, match="no spot has that ID"):
        read_tracks(write(model_xml(clean[1:], clean_edges)))


def test_splits_and_merges_are_cut(model_xml, write):
    spots = pd.DataFrame({"frame": [0, 1, 2, 2, 3, 3, 4, 5], "x": np.arange(8.0), "y": np.arange(8.0) % 3})
    edges = {4: [(0, 1), (1, 2), (1, 3), (4, 2), (3, 5), (4, 6), (5, 6), (6, 7)]}
    table = read_tracks(write(model_xml(spots, edges))).table
    assert table.groupby("track").x.agg(list).to_dict() == {4: [0, 1], 5: [2, 4], 6: [3, 5], 7: [6, 7]}
    assert set(table.source_track) == {4}


def test_a_model_that_was_never_calibrated(clean, clean_edges, model_xml, write, check):
    path = write(model_xml(clean, clean_edges, unit="µm", width=1.0, interval=1.0, time_unit="sec"))
    assert read_tracks(path).units.diffusion == "px²/frame" and "Pass dt" in read_tracks(path).notes[-1]
    tracks = read_tracks(path, pixel_size=0.1, dt=0.5)
    check(tracks, scale=0.1)
    assert tracks.dt == [0.5]
    assert read_tracks(write(model_xml(clean, clean_edges, interval=1.0, time_unit="min"))).dt == [60]
    assert read_tracks(write(model_xml(clean, clean_edges, interval=1.0, time_unit="frame")), dt=0.1).dt == [0.1]


@pytest.mark.parametrize(
    "frame, unit, dt",
    [
        ('<Tracks nTracks="99" spaceUnits="µm" frameInterval="60.0" timeUnits="ms">{}</Tracks>', "µm²/s", 0.06),
        ('<Tracks spaceUnits="pixel" frameInterval="0.0" timeUnits="frame">{}</Tracks>', "px²/frame", 1),
        ('<root><TrackContestISBI2012 snr="7">{}</TrackContestISBI2012></root>', "px²/frame", 1),
    ],
)
def test_simple_xml(frame, unit, dt, clean, write, check):
    points = clean.assign(xml=[f'<detection t="{s.frame}" x="{s.x}" y="{s.y}" z="0"/>' for s in clean.itertuples()])
    tracks = read_tracks(
        write(frame.format("".join(f"<particle>{p}</particle>" for p in points.groupby("track").xml.sum())))
    )
    check(tracks, ids=[0, 1, 2])
    assert tracks.units.diffusion == unit and tracks.dt == [dt]


def test_xml_entities_and_depth_are_refused(write):
    body = '<Tracks><particle><detection t="0" x="&a;" y="1"/></particle></Tracks>'
    for entity in ('"1"', f'SYSTEM "{write("1", "other.txt").as_uri()}"'):
        with pytest.raises(InputError, match="never expands"):
            read_tracks(write(f"<!DOCTYPE Tracks [<!ENTITY a {entity}>]>{body}"))
    with pytest.raises(InputError, match="limit of 64 levels"):
        read_tracks(write("<Tracks>" * 10**5))


@pytest.mark.parametrize("compressed", [False, True])
def test_spot_on_mat(compressed, clean, tmp_path, check):
    tracks = [
        (t[["x", "y"]].to_numpy(), t.frame.to_numpy(np.uint8), t.frame.to_numpy() / 100)
        for _, t in clean.groupby("track")
    ]
    struct = np.array(tracks, [("xy", object), ("Frame", object), ("TimeStamp", object)])
    savemat(tmp_path / "a.mat", {"settings": {"px2micron": 0.16}, "trackedPar": struct}, do_compression=compressed)
    read = read_tracks(tmp_path / "a.mat")
    check(read, ids=[0, 1, 2])
    assert read.units.diffusion == "µm²/s" and read.dt == [0.01]
    savemat(tmp_path / "a.mat", {"other": 1})
    with pytest.raises(InputError, match="trackedPar"):
        read_tracks(tmp_path / "a.mat")


def test_spot_on_mat_in_hdf5(clean, tmp_path, check):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, columns in (("xy", ["x", "y"]), ("Frame", ["frame"])):
            stored = [
                file.create_dataset(f"#refs#/{name}{i}", data=t[columns].to_numpy().T)
                for i, t in clean.groupby("track")
            ]
            file.create_dataset(f"trackedPar/{name}", data=[[d.ref] for d in stored], dtype=h5py.ref_dtype)
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    check(read_tracks(tmp_path / "a.mat"), ids=[0, 1, 2])


def test_workbooks(clean, tmp_path, check):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"note": ["the tracks are on the next sheet"]}).to_excel(book, sheet_name="Notes")
        clean.to_excel(book, sheet_name="cell 1", startrow=3, startcol=1, index=False)
    check(read_tracks((tmp_path / "a.xlsx").rename(tmp_path / "a.csv")))
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        clean.to_excel(book, sheet_name="cell 1")
        clean[:12].to_excel(book, sheet_name="cell 2")
    tracks = read_tracks(tmp_path / "b.xlsx")
    assert tracks.movies == ["cell 1", "cell 2"] and tracks.movie_index.tolist() == [0, 0, 0, 1]


def test_parquet_and_numpy(clean, tmp_path, check):
    clean.set_index(["track", "frame"]).to_parquet(tmp_path / "a.csv")
    check(read_tracks(tmp_path / "a.csv"))
    np.save(tmp_path / "a.npy", clean.to_records(index=False))
    check(read_tracks(tmp_path / "a.npy"))


def test_andi_1(write):
    lines = [";".join(map(str, [float(dim), *np.arange(dim * 10.0)])) + "\n" for dim in (1, 2, 2, 3)]
    assert read_tracks(write(lines[1] * 2)).positions[:10].T.ravel().tolist() == list(range(20))
    with pytest.raises(InputError, match=r"columns=\{'dim'"):
        read_tracks(write("".join(lines)))
    assert read_tracks(write("".join(lines)), columns={"dim": 2}).ids.tolist() == [1, 2]
    with pytest.raises(InputError, match="line 2"):
        read_tracks(write(lines[1] + lines[1][:-6]))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_never_run(tmp_path, write):
    payload, array = Touch(tmp_path / "ran"), io.BytesIO()
    np.save(array, np.array([payload]))
    for content in (*(pickle.dumps(payload, protocol) for protocol in range(6)), array.getvalue()):
        with pytest.raises(InputError):
            read_tracks(write(content))
    assert not (tmp_path / "ran").exists()


def test_limits_allow_a_hundred_million_wide_rows():
    assert limits.MAX_BYTES >= 400 * 10**8


def test_size_limits(clean, tmp_path, write, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 10**5)
    padding = b"0" * 10**7
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", padding)
    savemat(tmp_path / "a.mat", {"trackedPar": np.zeros(10**6)}, do_compression=True)
    pd.DataFrame({"x": np.zeros(10**6)}).to_parquet(tmp_path / "a.parquet")
    for path in (write(gzip.compress(padding)), *tmp_path.glob("a.*")):
        with pytest.raises(InputError, match="limit for compressed files: 100 times"):
            read_tracks(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_tracks(write(clean))


def test_a_stray_cell_does_not_fill_the_memory(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        clean.to_excel(book, sheet_name="a")
        book.sheets["a"]["XFD1048576"] = 1
    with pytest.raises(InputError, match="limit of 50,000,000 cells"):
        read_tracks(tmp_path / "a.xlsx")


def test_public_files(reference):
    refused = {"unlinked": "need tracking first", "organoids": "two points in one frame", "minflux": "irregular"}
    for entry in json.loads((reference / "tracks" / "manifest.json").read_text(encoding="utf-8")):
        path, dt = reference / "tracks" / entry["file"], None
        if cause := next((cause for word, cause in refused.items() if word in entry["file"]), None):
            with pytest.raises(InputError, match=cause):
                read_tracks(path)
            if cause != "irregular":
                continue
            dt = 1e-5
        tracks = read_tracks(path, dt=dt)
        table, scale = tracks.table, 1e-3 if entry["length_unit"] == "nm" else 1
        found = table.get("source_track", table.track).nunique(), len(table), tracks.dim
        assert found == (entry["n_tracks"], entry["n_points"], entry["dim"]), entry["file"]
        assert table.x.sum() == pytest.approx(entry["sum_x"] * scale, rel=1e-9), entry["file"]
        if dt is None and tracks.units.time == "s" and entry["frame_interval_s"]:
            assert tracks.dt[0] == pytest.approx(entry["frame_interval_s"]), entry["file"]
