"""The plugin in real napari, driven with the mouse and the buttons."""

import importlib.util
import os
import sys
import threading
import time

import numpy as np
import pytest

import step


@pytest.fixture
def viewer(unavailable):
    if importlib.util.find_spec("napari") is None:
        unavailable("napari is not installed; run make test-napari")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        unavailable("there is no display; use xvfb-run")
    import napari

    viewer = napari.Viewer()
    yield viewer
    viewer.close()


@pytest.fixture
def widget(viewer):
    return viewer.window.add_plugin_dock_widget("step-diffusion", "Analyse motion")[1]


def wait_until(condition):
    from qtpy.QtTest import QTest

    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        QTest.qWait(20)


def press(widget, button):
    button.click()
    wait_until(widget.run_button.isEnabled)
    return widget.message.toPlainText()


def drop(viewer, path):
    return viewer.open(path, plugin="step-diffusion")[0]


def click_at(viewer, y, x):
    """A click of the mouse on that place in the world."""
    from qtpy.QtCore import QPoint, Qt
    from qtpy.QtTest import QTest

    canvas = viewer.window._qt_viewer.canvas.native
    down, right = (np.array([y, x]) - viewer.scene.camera.center[1:]) * viewer.scene.camera.zoom
    place = QPoint(round(canvas.width() / 2 + right), round(canvas.height() / 2 + down))
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=place)


def assert_on_spots(layer, image):
    """Every point of the layer lies on a bright pixel of the image."""
    places = np.array([image.world_to_data(layer.data_to_world(row[1:])) for row in layer.data[::7]])
    assert image.data[tuple(places.round().astype(int).T)].min() > 70


@pytest.mark.parametrize(
    "placement",
    [
        {},
        {"scale": (0.02, 0.1, 0.1), "units": ("s", "um", "um")},
        {"scale": (1, 2, 3), "translate": (0, 40, -9), "rotate": 30},
    ],
)
def test_a_dropped_file_lies_on_its_image(viewer, movie, track_file, tmp_path, placement):
    image = viewer.add_image(movie, **placement)
    assert_on_spots(drop(viewer, track_file), image)
    step.analyze(track_file, dt=0.02, pixel_size=0.1).save(tmp_path / "out", html=False)
    for path in (tmp_path / "out", tmp_path / "out" / "points.csv"):
        assert_on_spots(layer := drop(viewer, path), image)
        assert layer.color_by == "D (colour)"


def test_tracks_lie_on_a_movie_with_channels(viewer, movie, track_file):
    image = viewer.add_image(np.stack([movie, movie], axis=1))
    assert_on_spots(drop(viewer, track_file), image)


def test_from_a_file_to_a_report(viewer, widget, movie, truth, track_file, tmp_path, monkeypatch):
    assert "Drop a movie" in press(widget, widget.run_button)
    image = viewer.add_image(movie)
    microns = truth.assign(x=truth.x / 10, y=truth.y / 10, time=truth.frame * 0.02)
    microns.rename(columns={"x": "x [um]", "y": "y [um]", "time": "time [s]"}).to_csv(track_file, index=False)
    form, inspector = widget.form, widget.inspector
    form.layer.value = drop(viewer, track_file)
    assert form.pixel_size.visible and not form.dt.visible and not widget.save_button.isEnabled()
    form.pixel_size.value, form.states.value = "wide", True
    assert "Pixel size (µm) must be a positive number" in press(widget, widget.run_button)
    form.pixel_size.value = "0,1"
    assert "fall into 2 states" in press(widget, widget.run_button)
    assert_on_spots(layer := inspector.layer, image)

    assert inspector.colour.choices == ("D", "alpha", "motion", "state")
    inspector.colour.value = "state"
    slow, fast = (layer.track_colors[layer.features.state == state] for state in (0, 1))
    assert len(np.unique(slow, axis=0)) == len(np.unique(fast, axis=0)) == 1 and (slow[0] != fast[0]).any()

    inspector.colour.value = "D"
    viewer.dims.set_current_step(0, 20)
    for name in ("<b>10", "<b>3"):
        click_at(viewer, *truth[(truth.track == name) & (truth.frame == 20)][["y", "x"]].iloc[0])
        assert (
            inspector.figure.get_suptitle() == f"Track {name}" and inspector.figure.axes[0].get_ylabel() == "D (µm²/s)"
        )
    assert len(viewer.layers["chosen track"].data) == 40 and len(viewer.layers) == 4

    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(tmp_path / "out"))
    assert "report.html" in press(widget, widget.save_button)
    expected = step.analyze(track_file).points.D
    np.testing.assert_allclose(step.load_result(tmp_path / "out").points.D, expected, rtol=1e-5)
    viewer.layers.remove(layer)
    assert inspector.layer is None and not widget.save_button.isEnabled()


def test_work_runs_aside_and_can_be_cancelled(viewer, widget, truth, monkeypatch):
    viewer.add_tracks(np.column_stack([truth.track.factorize()[0], truth[["frame", "y", "x"]]]))
    started, threads, analyze = threading.Event(), [], step.analyze

    def held_until_cancelled(tracks):
        threads.append(threading.current_thread())
        started.set()
        widget.runner.cancel.wait(60)
        return analyze(tracks)

    with monkeypatch.context() as patch:
        patch.setattr(step, "analyze", held_until_cancelled)
        widget.run_button.click()
        wait_until(started.is_set)
        assert widget.runner.bar.isVisible() and threads != [threading.main_thread()]
        assert press(widget, widget.runner.cancel_button) == "Cancelled." and len(viewer.layers) == 1
    assert "px²/frame" in press(widget, widget.run_button) and widget.runner.bar.value() == 100


def left_half(viewer, kind):
    """Over the two left columns of spots, drawn on one frame, in pixels that are not the movie's."""
    if kind == "shapes":
        return viewer.add_shapes(
            np.array([[5, y, x] for y, x in ((0, 0), (0, 24), (47, 24), (47, 0))]), scale=(1, 2, 2)
        )
    painted = np.zeros((40, 48, 48), np.uint8)
    painted[5, :, :24] = 3
    return viewer.add_labels(painted, scale=(1, 2, 2))


@pytest.mark.parametrize("kind", ["labels", "shapes"])
def test_regions_land_on_the_pixels_of_the_movie(viewer, widget, movie, kind):
    image = viewer.add_image(movie)
    widget.form.regions.value = left_half(viewer, kind)
    regions = widget.form.request(image).regions
    assert regions.shape == (96, 96) and regions[1:94, 1:47].all() and not regions[:, 50:].any()


@pytest.mark.parametrize("compare", [False, True])
def test_regions_narrow_or_split_the_analysis(viewer, widget, movie, track_file, tmp_path, compare):
    viewer.add_image(movie)
    form = widget.form
    form.layer.value, form.regions.value = drop(viewer, track_file), left_half(viewer, "shapes")
    form.pixel_size.value, form.compare.value = "0.1", compare
    message = press(widget, widget.run_button)
    analysis = widget.inspector.content.analysis
    assert len(analysis.result.tracks) == (12 if compare else 6) and ("from outside" in message) == compare
    folder = analysis.save(tmp_path / "out").parent
    assert (folder / "report.html").exists() and (folder / "comparison.html").exists() == compare


def test_a_movie_is_tracked_with_the_calibration_of_its_file(viewer, widget, movie, tmp_path):
    import tifffile

    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "cell.tif", movie, imagej=True, resolution=(10, 10), metadata=metadata)
    [image] = viewer.open(tmp_path / "cell.tif", plugin="napari")
    assert widget.form.dt.visible and not widget.form.pixel_size.visible
    widget.form.dt.value = "0.02"
    assert "µm²/s" in press(widget, widget.run_button)
    assert_on_spots(widget.inspector.layer, image)
    assert (widget.inspector.content.analysis.result.tracks.n_points == 40).sum() == 12
