"""Movie files, their refusals, and their way through the rest of STEP."""

import json
import struct
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import step
from step.cli import main
from step.experiment.search_radius import movie_radius
from step.movies import Scene, open_movie, simulate_movie, stated_calibration
from step.tracks.readers.sources import list_movies

FRAMES = np.random.default_rng(0).integers(0, 255, (6, 18, 20)).astype(np.uint16)
IMAGEJ = {"imagej": True, "resolution": (10, 10), "metadata": {"axes": "TYX", "unit": "um", "finterval": 0.02}}
OME = {"axes": "TYX", "PhysicalSizeX": 100, "PhysicalSizeXUnit": "nm"}
OME["Plane"] = {"DeltaT": list(np.arange(6) * 0.02), "ExposureTime": [5] * 6, "ExposureTimeUnit": ["ms"] * 6}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames_of(source, channel=None):
    with open_movie(source, channel) as movie:
        return movie.read(range(movie.shape[0]))


def film(path, seed=0, **options):
    movie = simulate_movie(Scene(n_molecules=8), shape=(25, 64, 64), seed=seed)[0]
    tifffile.imwrite(path, movie, **(options or IMAGEJ))
    return movie


def run(*arguments, status=0):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return " ".join(outcome.output.split())


WRITERS = {
    "plain": {},
    "bare": {"metadata": None},
    "compressed": {"compression": "zlib"},
    "big-endian": {"byteorder": ">", "bigtiff": True},
    "tiled": {"tile": (16, 16)},
    "slices": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "one directory": {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}},
    "ome": {"ome": True, "metadata": OME},
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_kind_of_tiff_is_read_whole_or_refused(writer, tmp_path):
    tifffile.imwrite("a.tif", FRAMES, **WRITERS[writer])
    assert np.array_equal(frames_of("a.tif"), FRAMES)
    content = (tmp_path / "a.tif").read_bytes()
    for share in (0, 0.002, 0.1, 0.3, 0.5, 0.7):
        (tmp_path / "cut.tif").write_bytes(content[: int(share * len(content))])
        with pytest.raises(step.InputError, match="cut.tif.*truncated"):
            frames_of("cut.tif")


def test_frames_that_were_appended_or_saved_as_colours():
    for frame in FRAMES:
        tifffile.imwrite("a.tif", frame, append=True)
    assert np.array_equal(frames_of("a.tif"), FRAMES)
    tifffile.imwrite("b.tif", FRAMES[:3], photometric="rgb", planarconfig="separate")
    assert np.array_equal(frames_of("b.tif"), FRAMES[:3])
    tifffile.imwrite("c.tif", FRAMES[..., None].repeat(3, axis=3), photometric="rgb")
    assert np.array_equal(frames_of("c.tif"), FRAMES)


def test_calibration_comes_from_the_file_and_is_never_invented():
    tifffile.imwrite("imagej.tif", FRAMES, **IMAGEJ)
    tifffile.imwrite("a.ome.tif", FRAMES, metadata=OME)
    for name in ("imagej.tif", "a.ome.tif"):
        assert np.allclose(np.hstack(stated_calibration(name)), [0.02, 0.1, 0.1])
    assert step.find_tracks("a.ome.tif").tracking["a.ome"]["exposure"] == pytest.approx(0.005)
    tifffile.imwrite("print.tif", FRAMES, imagej=True, resolution=(72, 72), metadata={"axes": "TYX", "fps": 7})
    assert stated_calibration("print.tif") == (None, None)
    with pytest.raises(step.InputError, match="override=True"):
        step.find_tracks("imagej.tif", dt=0.5)
    assert step.find_tracks("imagej.tif", dt=0.5, override=True).dt == [0.5]


def test_channels():
    both = np.stack([FRAMES, FRAMES + 1], axis=1)
    tifffile.imwrite("a.tif", both, imagej=True, metadata={"axes": "TCYX"})
    for source in ("a.tif", both):
        assert np.array_equal(frames_of(source, 1), FRAMES + 1)
        for channel in (None, 2, -1, "red"):
            with pytest.raises(step.InputError, match="channel=.*0 to 1"):
                frames_of(source, channel)


def test_what_is_no_2d_movie_is_refused(tmp_path):
    tifffile.imwrite("volume.tif", FRAMES.reshape(3, 2, 18, 20), imagej=True, metadata={"axes": "TZYX"})
    tifffile.imwrite("single.tif", FRAMES[0])
    tifffile.imwrite("absurd.tif", FRAMES, metadata=None)
    with tifffile.TiffFile("absurd.tif") as file:
        places = [page.tags[name].valueoffset for page in file.pages for name in ("ImageWidth", "ImageLength")]
    content = bytearray((tmp_path / "absurd.tif").read_bytes())
    for place in places:
        struct.pack_into("<I", content, place, 2**30)
    (tmp_path / "absurd.tif").write_bytes(content)
    tifffile.imwrite(
        "many.tif", FRAMES[0], description="ImageJ=1.54\nimages=2000000000\nframes=2000000000", metadata=None
    )
    refusals = [
        ("volume.tif", "2D"),
        ("single.tif", "single image"),
        ("absurd.tif", "absurd.tif"),
        ("many.tif", "claims"),
    ]
    refusals += [("none.tif", "no file"), (FRAMES[0], "single image"), (FRAMES[:, :8], "16"), (None, "shape")]
    for source, message in [*refusals, (FRAMES.astype(str), "not numbers")]:
        with pytest.raises(step.InputError, match=message):
            step.find_tracks(source)


@pytest.mark.parametrize("bad", [{"dt": -1}, {"pixel_size": "a"}, {"max_step": 0}, {"dark": "yes"}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(step.InputError, match=next(iter(bad))):
        step.find_tracks(FRAMES, **bad)


def test_outside_files(reference):
    with pytest.raises(step.InputError, match="3 along T and 10 along Z"):
        step.find_tracks(reference / "movies" / "pims_cluster.nd2", channel=0)
    with open_movie(reference / "movies" / "freetrace_sample0.tiff") as movie:
        assert np.allclose([movie.dt, *movie.pixel_size, movie.exposure], [0.0117467, 0.16, 0.16, 0.01])


def test_frames_stream():
    class Endless:
        shape, frames = (600, 256, 256), simulate_movie(shape=(4, 256, 256))[0]

        def __getitem__(self, t):
            return self.frames[t % 4]

    step.find_tracks(Endless.frames)  # so that loading the compiled code is not counted
    tracemalloc.start()
    tracks = step.find_tracks(Endless(), progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tracks.frames.max() == 599 and peak < np.prod(Endless.shape) * 2


def test_folders(tmp_path):
    (folder := tmp_path / "cell").mkdir()
    movie = simulate_movie(shape=(12, 48, 48))[0]
    for t, frame in enumerate(movie):
        Image.fromarray(frame).save(folder / f"run3_t{t}.png")
    (folder / "run3_metadata.txt").write_text("{}")
    assert (
        step.read_tracks(folder).table.drop(columns="movie").equals(step.find_tracks(movie).table.drop(columns="movie"))
    )
    film(folder / "stack.tif", metadata=None)
    assert step.read_tracks(folder).movies == step.find_tracks(folder).movies == ["cell", "stack"]
    (folder / "run3_t4.png").unlink()
    with pytest.raises(step.InputError, match="missing after.*t3"):
        step.find_tracks(folder)
    step.find_tracks(movie).table.drop(columns="movie").to_csv(folder / "tracks.csv", index=False)
    assert step.read_tracks(folder).movies == ["tracks"]


def write_ome_set(folder, images):
    """`images` are the stage positions, each a dict of file names and their frames."""
    xml = ""
    for index, parts in enumerate(images):
        starts = np.cumsum([0, *map(len, parts.values())])
        xml += f'<Image ID="Image:{index}"><Pixels ID="Pixels:{index}" DimensionOrder="XYCZT" Type="uint16" SizeX="20" '
        xml += f'SizeY="18" SizeZ="1" SizeC="1" SizeT="{starts[-1]}" TimeIncrement="0.0{index + 2}">'
        for start, (name, frames) in zip(starts, parts.items(), strict=False):
            xml += f'<TiffData FirstT="{start}" IFD="0" PlaneCount="{len(frames)}">'
            xml += f'<UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        xml += "</Pixels></Image>"
    for name, frames in (item for parts in images for item in parts.items()):
        root = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{name}">{xml}</OME>'
        tifffile.imwrite(folder / name, frames, description=root, metadata=None, photometric="minisblack")


@pytest.mark.filterwarnings("error")
def test_a_movie_in_several_ome_files_is_read_once_and_whole(tmp_path):
    first = {"a.ome.tif": FRAMES[:3], "a_1.ome.tif": FRAMES[3:5], "a_2.ome.tif": FRAMES[5:]}
    write_ome_set(tmp_path, [first, {"b.ome.tif": FRAMES[:1:-1]}])
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert list(list_movies(source)) == ["a.ome", "b.ome"]
    for name in first:
        assert np.array_equal(frames_of(name), FRAMES)
    assert np.array_equal(frames_of("b.ome.tif"), FRAMES[:1:-1]) and stated_calibration("b.ome.tif")[0] == 0.03
    (tmp_path / "a_1.ome.tif").unlink()
    with pytest.raises(step.InputError, match="a_1.ome.tif"):
        frames_of("a.ome.tif")


def test_step_track_writes_a_table_that_keeps_its_units():
    film("cell.tif")
    run("track", "cell.tif")
    found, read = step.find_tracks("cell.tif"), step.read_tracks("cell_tracks.csv")
    assert read.units == found.units and np.allclose(read.dt, 0.02)
    assert np.allclose(read.positions, found.positions) and np.allclose(read.errors, found.errors)
    found.table[["frame", "x", "y"]].to_csv("spots.csv", index=False)
    run("track", "spots.csv", "--out", "linked.parquet")
    assert pd.read_parquet("linked.parquet")["track"].nunique() == pytest.approx(found.n_tracks, abs=2)
    assert "new name" in run("track", "spots.csv", "--out", "spots.csv", status=1)


def test_a_movie_reaches_the_camera_the_report_and_the_saved_result(tmp_path):
    stated = {"axes": "TYX", "TimeIncrement": 0.02, "PhysicalSizeX": 0.1, "Plane": {"ExposureTime": [0.02] * 25}}
    film("cell.tif", ome=True, metadata=stated)
    run("analyze", "cell.tif", "--out", "out")
    result, page = step.load_result("out"), (tmp_path / "out" / "report.html").read_text()
    assert result.camera[["exposure_source", "error_source"]].iloc[0].tolist() == ["given", "file"]
    assert result.points["D"].median() == pytest.approx(0.25, rel=0.3)
    assert movie_radius(result.source) == step.find_tracks("cell.tif").tracking["cell"]["max_step"]
    assert "Spots and links" in page and "Counts over time" in page and page.count("Circles are spots") >= 3
    assert "pictures" not in json.loads((tmp_path / "out" / "summary.json").read_text())["tracking"]["cell"]


def test_many_movies_and_conditions(tmp_path):
    for seed, name in enumerate(["a/1.tif", "a/2.tif", "b/3.tif"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        movie = film(name, seed)
    tifffile.imwrite("b/4.tif", np.stack([movie, 0 * movie], axis=1), imagej=True, metadata={"axes": "TCYX"})
    assert "--channel" in run("analyze", "b/4.tif", status=1)
    assert step.analyze("b/4.tif", channel=0).source.n_points == step.find_tracks(movie).n_points
    assert step.analyze_files("a", "out", html=False).movies["status"].tolist() == ["analysed"] * 2
    assert len(step.compare({"a": ["a/1.tif", "a/2.tif"], "b": "b/3.tif"}, n_states=1).movies) == 3


def test_a_changed_frame_is_analysed_again(tmp_path):
    (tmp_path / "cell").mkdir()
    movie = simulate_movie(shape=(12, 48, 48))[0]
    statuses = []
    for last in (movie[-1], movie[-1], movie[-2]):
        for t, frame in enumerate([*movie[:-1], last]):
            tifffile.imwrite(f"cell/{t}.tif", frame)
        statuses += step.analyze_files("cell", "out", html=False).movies["status"].tolist()
    assert statuses == ["analysed", "skipped", "analysed"]


def test_the_demo_finds_its_two_states():
    run("demo", "--movie", "--out", "out")
    states = pd.read_csv("out/states.csv")
    assert len(states) == 2 and states["D"].iloc[1] == pytest.approx(0.3, rel=0.1)
