"""Inputs that can pass for something else, and good files that look wrong."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import step
from step import InputError, Tracks, read_tracks

SEEDS = st.integers(0, 2**32)


def walks(seed=0, shape=(5, 30, 2)):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape).cumsum(axis=1) * 0.14 + rng.uniform(0, 30, (shape[0], 1, shape[2]))


def tracks_xml(clean, root='spaceUnits="µm" frameInterval="0.02" timeUnits="s"', stated=(12, 12, 12)):
    points = clean.assign(xml=[f'<detection t="{s.frame}" x="{s.x}" y="{s.y}" z="0"/>' for s in clean.itertuples()])
    bodies = zip(stated, points.groupby("track").xml.sum(), strict=True)
    return f"<Tracks {root}>" + "".join(f'<particle nSpots="{n}">{body}</particle>' for n, body in bodies) + "</Tracks>"


@given(seed=SEEDS, period=st.integers(10, 200), by_frame=st.booleans(), name=st.sampled_from(["time", "t [ms]"]))
def test_jittered_milliseconds_give_the_right_frames(seed, period, by_frame, name):
    rng = np.random.default_rng(seed)
    table = read_tracks(walks(seed, (6, 60, 2))).table.drop(columns="movie")[rng.random(360) < 0.9]
    jitter = rng.integers(-(period // 10), period // 10 + 1, 360)
    times = 5000 + table.frame * period + jitter[table.frame if by_frame else table.index]
    timed = table.drop(columns="frame").assign(**{name: times})
    within = np.diff(table.track) == 0
    for dt in (None, period / 1000):
        tracks = read_tracks(timed, dt=dt)
        assert np.array_equal(np.diff(tracks.frames)[within], np.diff(table.frame)[within])
        expected = 1 if name == "time" and dt is None else period / 1000
        assert tracks.dt[0] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("jitter, dt", [(9, None), (9, 0.02), (1, 0.05), (0, 0.05)])
def test_whole_times_that_fit_nothing_are_not_frames(jitter, dt, clean):
    times = 20 * clean.frame + np.random.default_rng(0).integers(-jitter, jitter + 1, 36)
    with pytest.raises(InputError, match="unit is not known"):
        read_tracks(clean.drop(columns="frame").assign(time=times), dt=dt)


def test_a_unit_can_be_stated_in_columns(clean, check):
    table = clean.drop(columns="frame").assign(time=20 * clean.frame)
    tracks = read_tracks(table, columns={"time": "time [ms]", "x": "x [nm]"})
    check(tracks, 1e-3)
    assert tracks.dt == [0.02]


def test_extrack_writes_seconds_beside_ms(clean, write):
    root = 'spaceUnits="µm" frameInterval="0.02" timeUnits="ms"'
    assert read_tracks(write(tracks_xml(clean, root + " ExTrack_results=\"D0='0.0' \""))).dt == [0.02]
    assert read_tracks(write(tracks_xml(clean, root))).dt == [2e-5]


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("interval, dt", [(0.02, 0.02), (1, 1), (20, 1)])
@pytest.mark.parametrize("arrange", [np.asarray, list, np.float32, lambda stack: stack[0]])
def test_a_time_column_in_an_array_is_no_coordinate(dim, interval, dt, arrange):
    positions, frames = walks(shape=(5, 30, dim)), np.delete(np.arange(31), 7)
    times = np.broadcast_to((frames * interval)[:, None], (5, 30, 1))
    for parts in ([times, positions], [positions, times])[:dim]:
        tracks = read_tracks(arrange(np.concatenate(parts, axis=2)))
        assert tracks.dim == dim and tracks.frames[:30].tolist() == frames.tolist()
        assert tracks.dt[0] == pytest.approx(dt) and np.allclose(tracks.positions[:30], positions[0])


def test_a_column_that_may_be_a_time_or_an_id_is_refused():
    uneven = np.random.default_rng(0).uniform(0.5, 1.5, 30).cumsum()
    with pytest.raises(InputError, match="only ever rises"):
        read_tracks(np.c_[uneven, walks()[0]])
    with pytest.raises(InputError, match="a track or a frame"):
        read_tracks(np.c_[np.arange(150) // 30, walks().reshape(-1, 2)])


@given(seed=SEEDS, length=st.integers(2, 40), dim=st.integers(1, 3), speed=st.sampled_from([0, 0.1, 5]))
def test_coordinates_stay_coordinates(seed, length, dim, speed):
    positions = walks(seed, (3, length, dim)) + speed * np.arange(length)[:, None]
    assert np.array_equal(read_tracks(positions).positions, positions.reshape(-1, dim))


def test_transport_along_one_axis_is_no_time():
    positions = walks(shape=(2, 100, 3)) + np.arange(100)[:, None] * [0.7, 0, 0]
    assert (np.diff(positions[..., 0]) > 0).all() and read_tracks(positions).dim == 3


def test_a_track_that_mixes_branches_gets_no_estimate(clean, write):
    tracks = read_tracks(write(tracks_xml(clean, stated=(12, 17, 3))))
    assert tracks.usable.tolist() == [True, False, True] and "split or merge" in tracks.notes[0]
    assert Tracks.restore(tracks.table, tracks.metadata()).select(frames=(99, None)).usable.tolist() == [1, 0, 1]
    assert step.analyze(tracks, progress=False).tracks["D"].notna().tolist() == [True, False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("visibility", [True, False])
def test_trackmate_scripted_export(encoding, visibility, clean, write, check):
    table = clean.set_axis(["TRACK_ID", "FRAME", "POSITION_X", "POSITION_Y"], axis=1)
    table = table.assign(TRACK_VISIBLE=1, LABEL="a" * 2000)  # so that the first ø comes late
    others = [table.assign(TRACK_ID="ø", TRACK_VISIBLE=0)] * 2 + [table[:12].assign(TRACK_ID=5, TRACK_VISIBLE=0)]
    table = pd.concat([table, *others]) if visibility else pd.concat([table, *others[:2]]).drop(columns="TRACK_VISIBLE")
    tracks = read_tracks(write(table.to_csv(index=False).encode(encoding)))
    check(tracks)
    assert tracks.notes[0].startswith("84 spot(s)" if visibility else "72 spot(s)")
    assert read_tracks(table).n_points == 36


def test_z_in_nm_beside_pixels(clean, write):
    picasso = clean.rename(columns={"track": "group"}).assign(z=100 * clean.x, lpx=0.1, lpy=0.2, lpz=40)
    named = clean.rename(columns={"track": "group"}).assign(**{"z [nm]": 100 * clean.x})
    for source in (named, write(picasso), picasso):
        for size in (0.13, (0.13, 0.13), (0.13, 0.13, 0.001)):
            tracks = read_tracks(source, columns={"track": "group"}, pixel_size=size)
            np.testing.assert_allclose(tracks.positions, clean[["x", "y", "x"]] * [0.13, 0.13, 0.1])
        with pytest.raises(InputError, match="mixes units"):
            read_tracks(source, columns={"track": "group"})
    np.testing.assert_allclose(tracks.errors[0], [0.013, 0.026, 0.04])
    np.testing.assert_equal(tracks.pixel_size, [[0.13, 0.13, np.nan]])
    assert np.array_equal(read_tracks(write(tracks.table), pixel_size=1).positions, tracks.positions)


@pytest.mark.parametrize("separator, decimal", [("\t", "."), (",", "."), (";", ",")])
def test_palmtracer(separator, decimal, clean, write, check):
    meta = pd.DataFrame({"Width": [256], "nb_Tracks": 3, "Pixel_Size(um)": 0.16, "Frame_Duration(s)": 0.02})
    table = clean.set_axis(["Track", "Plane", "CentroidX(px)", "CentroidY(px)"], axis=1).assign(**{"CentroidZ(um)": 0})
    path = write("".join(part.to_csv(index=False, sep=separator, decimal=decimal) for part in (meta, table)))
    for arguments in ({}, {"pixel_size": 0.16, "dt": 0.02}):
        tracks = read_tracks(path, **arguments)
        check(tracks, 0.16)
        assert tracks.dt == [0.02] and tracks.pixel_size.tolist() == [[0.16, 0.16]] and not tracks.notes
    with pytest.raises(InputError, match="states a pixel of 0.16"):
        read_tracks(path, pixel_size=0.1)
    check(read_tracks(path, pixel_size=0.1, override=True), 0.1)


@given(label=st.text("ΔαβµüéøÅ–°細胞Жж😀recA", min_size=1, max_size=6).map("{}1".format), row=st.sampled_from([0, 35]))
def test_utf_8_stays_intact(label, row, clean, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "cell.csv"
    clean.assign(strain=np.where(clean.index == row, label, "wt")).to_csv(path, index=False, encoding="utf-8")
    assert read_tracks(path).table.strain[row] == label


@pytest.mark.parametrize("index", [["frame"], ["frame", "particle"]])
def test_columns_that_trackpy_repeats_are_one(index, clean, write, check):
    table = clean.rename(columns={"track": "particle"}).set_index(index, drop=False)
    tracks = read_tracks(write(table.astype(float).to_csv()))
    check(tracks)
    assert list(tracks.table) == ["movie", "track", "frame", "x", "y"]
    with pytest.raises(InputError, match="could be the frame"):
        read_tracks(write(table.assign(frame=np.r_[clean.frame[:-1], 0]).to_csv()))


def test_override_wins_in_every_format(clean, clean_edges, model_xml, write, check):
    timed = clean.rename(columns={"x": "x [nm]", "y": "y [nm]"}).assign(time_ms=20 * clean.frame)
    # TrackMate's positions are pixels times the width that it states, so the true width replaces that one.
    sources = [(write(model_xml(clean, clean_edges), "a.xml"), 0.1 / 0.16), (timed, 0.1)]
    for source, scale in [*sources, (timed.drop(columns="frame"), 0.1), (write(tracks_xml(clean)), 0.1)]:
        for argument in ({"dt": 0.05}, {"pixel_size": 0.1}):
            with pytest.raises(InputError, match="override=True"):
                read_tracks(source, **argument)
        tracks = read_tracks(source, dt=0.05, pixel_size=0.1, override=True)
        check(tracks, scale, tracks.ids)
        assert tracks.dt == [0.05] and sum("overridden" in note for note in tracks.notes) == 2
        assert read_tracks(source, override=True).dt == [0.02]
    np.testing.assert_allclose(read_tracks(sources[0][0], pixel_size=0.1, override=True).pixel_size, 0.1)


def test_overriding_a_pixel_leaves_the_slices_and_scales_the_errors(clean, clean_edges, model_xml, write):
    text = model_xml(clean, clean_edges).replace('Z="0.0" QUALITY', 'uncertainty="0.032" POSITION_Z')
    text = text.replace("POSITION_uncertainty", "uncertainty").replace("<ImageData", '<ImageData voxeldepth="0.5"')
    tracks = read_tracks(write(text), pixel_size=0.1, override=True)
    np.testing.assert_allclose(tracks.pixel_size, [[0.1, 0.1, 0.5]])
    np.testing.assert_allclose(tracks.errors[0], [0.02, 0.02, np.nan])
    assert np.array_equal(tracks.positions[:, 2], clean.index / 2)


def test_trackmate_7_with_frames_in_z(clean, write, check):
    header = "TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME\n" + "Track ID,X,Y,Z,T,Frame\n" * 2
    rows = "".join(f"{s.track},{s.x},{s.y},{s.frame}.0,0.0,0\n" for s in clean.itertuples())
    path = write(header + ",(micron),(micron),(micron),(sec),\n" + rows)
    check(read_tracks(path, columns={"frame": "POSITION_Z"}))
    with pytest.raises(InputError, match="no column 'Z'.*'POSITION_Z'"):
        read_tracks(path, columns={"frame": "Z"})


@pytest.mark.parametrize("separator", ["\t", ";", ", "])
def test_names_with_spaces(separator, clean, write, check):
    names = ["number of the track", "time index", "x in the image", "y in the image", "length of track at time t"]
    text = separator.join(names) + "\n" + clean.assign(n=12).to_csv(index=False, header=False).replace(",", separator)
    with pytest.raises(InputError, match="'x in the image'"):
        read_tracks(write(text))
    check(read_tracks(write(text), columns={"track": names[0], "x": names[2], "y": names[3]}))


def test_ties_that_are_none(clean, write, check):
    table = pd.DataFrame({"Particle_ID": clean.index, "Track_ID": clean.track, "Frame": clean.frame})
    table[["X_(px)", "Y_(px)"]], table[["X_(nm)", "Y_(nm)"]] = clean[["x", "y"]] / 100, clean[["x", "y"]]
    check(read_tracks(write(table)), 1e-3)


def test_id_is_the_track_if_it_links_the_points(write):
    table = read_tracks(walks()).table.rename(columns={"track": "ID", "frame": "t"})[["ID", "t", "y", "x"]]
    assert read_tracks(write(table)).lengths.tolist() == [30] * 5
    assert read_tracks(write(table[:30])).lengths.tolist() == [30]
    within_frames = table.sample(frac=1, random_state=0).groupby("t").cumcount()
    for ids in (table.index, within_frames):
        with pytest.raises(InputError, match="need tracking first"):
            read_tracks(write(table.assign(ID=ids)))


def test_errors_on_some_axes_are_kept(clean):
    deep = clean.assign(z=clean.x, x_err=0.1, y_err=0.2)
    for table in (deep, deep.assign(**{"z_err [nm]": 30})):
        np.testing.assert_equal(read_tracks(table).errors, np.tile([0.1, 0.2, np.nan], (36, 1)))


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("extrack.xml", {}),
        ("palmtracer.txt", {}),
        ("picasso_3d.csv", {"columns": {"track": "group"}, "pixel_size": 0.13, "dt": 0.02}),
        ("trackmate_script_few_unlinked.csv", {}),
        ("trackmate_script_many_unlinked.csv", {}),
        ("trackpy_indexed.csv", {"pixel_size": 1, "dt": 0.02}),
    ],
)
def test_imitations_of_trackers_give_the_true_D(name, arguments, reference):
    tracks = read_tracks(reference / "misread" / name, **arguments)
    steps = tracks.table.groupby("track")[list(tracks.axes)].diff()
    assert tracks.units.diffusion == "µm²/s"
    np.testing.assert_allclose((steps**2).mean() / (2 * tracks.dt[0]), 0.5, rtol=0.35)
