"""The plugin's logic, without napari."""

import numpy as np
import pytest

import step
from step.napari.inputs import tracks_input
from step.napari.work import Request, open_saved, run, saved_folder


@pytest.mark.parametrize("from_file", [True, False])
@pytest.mark.parametrize("known", [{}, {"dt": 0.02}, {"pixel_size": 0.1}, {"dt": 0.02, "pixel_size": 0.1}])
def test_a_calibration_is_completed_and_applied_once(track_file, truth, known, from_file):
    truth.assign(error_x=0.1, error_y=0.2).to_csv(track_file, index=False)
    path = track_file if from_file and not known else None
    source = tracks_input(step.read_tracks(track_file, **known), "cell", path)
    assert (source.dt is None, source.pixel_size is None) == ("dt" not in known, "pixel_size" not in known)
    tracks, wanted = source.tracks(0.02, 0.1), step.read_tracks(track_file, dt=0.02, pixel_size=0.1)
    assert tracks.units == wanted.units and tracks.movies == ["cell"]
    for name in ("positions", "errors", "dt", "pixel_size"):
        np.testing.assert_allclose(getattr(tracks, name), getattr(wanted, name))


def test_the_pixel_size_does_not_scale_tracks_in_microns(track_file, truth):
    truth.rename(columns={"x": "x [um]", "y": "y [um]"}).to_csv(track_file, index=False)
    read = step.read_tracks(track_file)
    tracks = tracks_input(read, "cell", track_file).tracks(0.02, 0.1)
    assert np.array_equal(tracks.positions, read.positions) and (tracks.pixel_size == 0.1).all()


def test_what_is_saved_opens_with_its_states(track_file, tmp_path):
    _, analysis = run(tracks_input(step.read_tracks(track_file), "cell"), Request(0.02, 0.1, states=True))
    page = analysis.save(tmp_path / "out")
    assert "fall into 2 states" in page.read_text(encoding="utf-8") and "fall into 2 states" in analysis.describe()
    assert saved_folder(page) == saved_folder(page.parent) == page.parent and saved_folder(track_file) is None
    assert open_saved(page.parent).shown.points.state.equals(analysis.shown.points.state)
