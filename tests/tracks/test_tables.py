"""Delimited tables as people and trackers save them."""

import bz2
import csv
import gzip
import lzma
import re

import numpy as np
import pytest

from step import InputError, read_tracks


def text(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n", **options})


RESAVINGS = {
    "tabs": lambda t: text(t, sep="\t"),
    "bars": lambda t: text(t, sep="|"),
    "aligned": lambda t: t.to_string(index=False, float_format=str) + "\n",
    "numpy header": lambda t: "# " + text(t, sep=" "),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "all at once": lambda t: (
        "\ufeff" + ("Cell 4;;;\n\n" + text(t, sep=";", decimal=",") + ";;;\n").replace("\n", "\r\n")
    ),
    "excel hint": lambda t: "sep=;\n" + text(t, sep=";"),
    "title with column words": lambda t: "x and y of each track by frame\n\n" + text(t),
    "upper case": lambda t: text(t.rename(columns=str.upper)),
    "spaces": lambda t: text(t).replace(",", " , "),
    "quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "cr": lambda t: text(t, lineterminator="\r"),
    "blank rows": lambda t: text(t, lineterminator="\r\r\n"),
    "rows of spaces": lambda t: text(t).replace("\n10,95", "\n   \n10,95"),
    "comment": lambda t: text(t) + "# done\n",
    "no final line end": lambda t: text(t).rstrip(),
    "comma after rows": lambda t: "track,frame,x,y\n" + text(t, header=False).replace("\n", ",\n"),
    "comma after header": lambda t: "track,frame,x,y,\n" + text(t, header=False),
    "r row names": lambda t: text(t, sep=" ", index=True, index_label=False),
    "y first": lambda t: text(t[["y", "x", "frame", "track"]]),
    "float ids": lambda t: text(t.astype(float), index=True),
    "shuffled": lambda t: text(t.sample(frac=1, random_state=0)),
    "by frame": lambda t: text(t.sort_values("frame")),
    "constant z": lambda t: text(t.assign(z=7.5)),
    "empty z": lambda t: text(t.assign(z=np.nan)),
    "z slice for each track": lambda t: text(t.assign(z=t.track)),
    "utf-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "bzip2": lambda t: bz2.compress(text(t).encode()),
    "xz": lambda t: lzma.compress(text(t).encode()),
}


@pytest.mark.parametrize("name", RESAVINGS)
def test_resavings_give_the_clean_table(name, clean, write, check):
    check(read_tracks(write(RESAVINGS[name](clean), "cell.xls")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_micrometres_survive_the_encoding(encoding, clean, write):
    wide = clean.rename(columns={"x": "x (µm)", "y": "y (µm)"}).assign(label="ä" * 1000)
    tracks = read_tracks(write(text(wide).encode(encoding)))
    assert tracks.units.length == "µm" and set(tracks.table.label) == {"ä" * 1000}


@pytest.mark.parametrize(
    "header",
    [
        "particle,frame,x,y",
        "Trajectory,Slice,X,Y",
        "traj_idx,plane,pos_x,pos_y",
        "tid,Frame Number,x [px],y [px]",
        "track,frame,x （µm）,y ［µm］",
        "TRACK_ID,FRAME,POSITION_X,POSITION_Y",
        "Track n°,Slice n°,X,Y",
    ],
)
def test_usual_names(header, clean, write, check):
    check(read_tracks(write(header + "\n" + text(clean, header=False))))


@pytest.mark.parametrize(
    "ids", [("007", "07", "7"), ("1.1", "1.10", "1.2"), ("a", "b", "c"), [str(10**20 + i) for i in range(3)]]
)
def test_ids_that_are_not_plain_integers_stay_text(ids, clean, write, check):
    check(read_tracks(write(clean.assign(track=np.repeat(ids, 12)))), ids=ids)


def test_large_ids_stay_distinct_beside_unlinked_spots(clean, write, check):
    ids = [2**60, 2**60 + 1, 2**60 + 2]
    check(read_tracks(write(text(clean.assign(track=np.repeat(ids, 12))) + ",1,2,3\n")), ids=ids)


def test_trackmate_7(clean, write, check):
    header = (
        "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\nLabel,Spot ID,Track ID,X,Y,Z,T,Frame\n"
        "Label,Spot ID,Track ID,X,Y,Z,T,Frame\n,,,(micron),(micron),(micron),(ms),\n"
    )
    rows = [f"ID{s.Index},{s.Index},{s.track},{s.x},{s.y},0.0,{20 * s.frame},{s.frame}\n" for s in clean.itertuples()]
    tracks = read_tracks(write(header + "ID90,90,,1,1,0,0,0\nID91,91,None,1,1,0,0,0\n" + "".join(rows)))
    check(tracks)
    assert tracks.units.diffusion == "µm²/s" and tracks.dt == [0.02] and "2 spot(s)" in tracks.notes[0]


@pytest.mark.parametrize("track_column", ["TrackID", "Parent"])
def test_imaris(track_column, clean, write, check):
    header = f"\nPosition\n ==== \nPosition X,Position Y,Position Z,Unit,Category,Collection,Time,{track_column},ID,\n"
    rows = [f"{s.x},{s.y},2,um,Spot,Position,{s.frame},{10**9 + s.track},{s.Index},\n" for s in clean.itertuples()]
    tracks = read_tracks(write(header + "".join(rows)))
    check(tracks, ids=[10**9 + 3, 10**9 + 10, 10**9 + 127])
    assert tracks.units.diffusion == "µm²/frame"


def test_swift(clean, write, check):
    header = '"id","frame","x [nm]","y [nm]","uncertainty_xy [nm]","dt","id","seg.id","track.id"\n'
    rows = [f"{s.Index},{s.frame},{s.x},{s.y},25,2,0,1,{s.track}\n" for s in clean.itertuples()]
    tracks = read_tracks(write(header + "".join(rows)))
    check(tracks, scale=1e-3)
    assert tracks.units.diffusion == "µm²/frame" and np.allclose(tracks.errors, 0.025)


def test_spot_on(clean, write, check):
    path = write(text(clean.rename(columns={"track": "trajectory"}).assign(t=clean.frame * 0.0045), index=True))
    tracks = read_tracks(path)
    check(tracks)
    assert tracks.units.diffusion == "µm²/s" and tracks.dt == [0.0045]


def test_quot_marks_unlinked_spots(clean, write, check):
    check(read_tracks(write(text(clean.rename(columns={"track": "trajectory"})) + "-1,1,0,0\n-1,2,9,9\n")))
    assert read_tracks(clean.assign(track=clean.track - 4)).ids.tolist() == [-1, 6, 123]


def test_thunderstorm_needs_tracking(write):
    with pytest.raises(InputError, match="need tracking first"):
        read_tracks(write('"id","frame","x [nm]","y [nm]"\n1,1,1667.8,2516.6\n2,1,1687.5,3767.6\n'))


def test_columns_settle_missing_and_ambiguous_names(clean, write, check):
    for table in (clean.rename(columns={"track": "cell_id"}), clean.assign(particle=1, cell_id=clean.track)):
        with pytest.raises(InputError, match="columns=") as error:
            read_tracks(write(table))
        assert all(repr(name) in str(error.value) for name in table)
        check(read_tracks(write(table), columns={"track": "cell_id"}))
    own_names = dict(zip(clean, "abcd", strict=True))
    check(read_tracks(write("Title\n" + text(clean.rename(columns=own_names), sep=";")), columns=own_names))
    assert read_tracks(clean[:12].drop(columns="track"), columns={"track": None}).lengths.tolist() == [12]
    for wrong in ({"track": "absent"}, {"cell_id": "track"}, {"x": "y", "y": "y"}, ["track"]):
        with pytest.raises(InputError, match="columns"):
            read_tracks(clean, columns=wrong)


def test_empty_coordinates_are_gaps(write):
    tracks = read_tracks(write("track,frame,x,y\n1,0,1,1\n1,1,,\n1,2,NaN,3\n1,5,2,2\n"))
    assert tracks.frames.tolist() == [0, 5] and "2 row(s)" in tracks.notes[0]


@pytest.mark.parametrize(
    "row, cause",
    [
        ("1,2,abc,1", "'abc'"),
        ("1,2,inf,1", "finite"),
        ("1,2,1,-1e999", "finite"),
        ("1,2.5,1,1", "whole number"),
        ("1,,1,1", "empty cell"),
        ("1,2,1", "truncated"),
        ("1,2,1,1,1", "5 values"),
        ("#REF!,2,1,1", "not an id"),
        ("Total,1,3,3", "not an id"),
    ],
)
def test_bad_rows_are_named(row, cause, write):
    with pytest.raises(InputError, match=rf"cell\.csv, line 6: .*{re.escape(cause)}"):
        read_tracks(write(f"Title\ntrack,frame,x,y\n1,0,1.5,1\n\n1,1,1.5,2\n{row}\n"))


@pytest.mark.parametrize("rows", ["1;1.000;1,5\n1;1.001;2,5\n1;999;2,5\n", "1;0;1.234,5\n1;1;2,5\n"])
def test_thousands_marks_are_not_misread(rows, write):
    with pytest.raises(InputError, match="line 2"):
        read_tracks(write("track;frame;x\n" + rows))


@pytest.mark.parametrize("content", ["", "\n\n", "track,frame,x,y\n", "1,2,3,4\n1,3,3,4\n", b"\x00\x01\x02\xff"])
def test_files_without_a_table_are_named(content, write):
    with pytest.raises(InputError, match=r"cell\.csv"):
        read_tracks(write(content))


def test_other_columns_follow_their_rows(clean, write):
    table = clean.assign(mass=clean.x * 2, x_um=clean.x / 10).sample(frac=1, random_state=1)
    read = read_tracks(write(table), columns={"x": "x_um"}).table
    assert list(read) == ["movie", "track", "frame", "x", "y", "x_input", "mass"]
    assert np.allclose(read.mass, 20 * read.x) and np.array_equal(read.x_input, clean.x)


def test_types_that_change_far_into_the_file(write):
    rows = "".join(f"{i // 5},{i % 5},1,{i},\n" for i in range(70_000))
    tracks = read_tracks(write(f"track,frame,x,y,label\n{rows}last,0,1.5,2,text\n"))
    assert tracks.n_points == 70_001 and tracks.table.iloc[-1].tolist() == ["cell", "last", 0, 1.5, 2, "text"]
