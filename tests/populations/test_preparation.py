import subprocess
import sys

import numpy as np
import pytest

import step
from step.data import simulate_population

CAMERA = {"localization_error": 0.03, "exposure": 0}


def tracks(seed, **reading):
    table = simulate_population([0.01, 3], [0.4, 0.6], n_points=1200, focal_depth=0.7, seed=seed)
    return step.read_tracks(table, **{"dt": 0.01, "pixel_size": 1} | reading)


def compare(first, second, **options):
    return step.compare({"a": first, "b": second}, n_states=2, progress=False, **options)


@pytest.mark.parametrize(
    ("name", "narrow"),
    [
        ("min_length", lambda t: t.select(min_length=8)),
        ("max_length", lambda t: t.select(max_length=8)),
        ("frames", lambda t: t.select(frames=(0, 150))),
        ("region", lambda t: t.select(region={"x": (0, 15)})),
        ("max_step", lambda t: t.cut(0.3)),
    ],
)
def test_a_filter_on_one_side_is_refused_also_once_saved(name, narrow, tmp_path):
    saved = step.analyze(narrow(tracks(0)), **CAMERA).save(tmp_path, html=False)
    with pytest.raises(step.InputError, match=f"differ in {name}"):
        compare([saved], [tracks(1)], **CAMERA)
    assert len(compare([saved], [narrow(tracks(1))], **CAMERA).differences) == 2


def test_each_cell_may_have_its_own_box_but_not_each_condition():
    def boxed(ends):
        return [tracks(seed).select(region={"x": (0, end)}) for seed, end in enumerate(ends)]

    assert len(compare(boxed([15, 16]), boxed([17, 18]), **CAMERA).differences) == 2
    with pytest.raises(step.InputError, match="region"):
        compare(boxed([15, 15]), boxed([17, 17]), **CAMERA)


def test_camera_values_reach_saved_results(tmp_path):
    saved = step.analyze(tracks(0), localization_error=0, exposure=0.01).save(tmp_path, html=False)
    same = compare([saved], [tracks(0)], **CAMERA).movies
    assert np.allclose(same["D"][:2], same["D"][2:]) and np.allclose(same["fraction"][:2], same["fraction"][2:])
    with pytest.raises(step.InputError, match="Pass exposure="):
        compare([saved], [tracks(0)])


@pytest.mark.parametrize("option", [{"dt": 0.02}, {"pixel_size": 0.16}])
def test_a_calibration_that_cannot_reach_a_result_is_refused(option):
    with pytest.raises(step.InputError, match="cannot reach"):
        compare([step.analyze(tracks(0, pixel_size=0.5))], [tracks(1, pixel_size=0.5)], **option)


def test_warnings_on_quality_reach_every_summary():
    cells = [tracks(seed).cut(0.3).select(min_length=2) for seed in range(2)]
    crowded = [step.read_tracks(cell.table.assign(y=3 * cell.table.y), dt=0.01) for cell in cells]
    result = step.analyze(crowded[0])
    for answer in (result, step.fit_states(result, n_states=2), compare(crowded[:1], crowded[1:])):
        assert any(text.startswith("Equal axes") for text in answer.summary["warnings"])
        assert "Equal axes" in str(answer)


def test_tracks_give_the_states_of_their_result_without_torch():
    from_tracks, from_result = (step.fit_states(s, n_states=2) for s in (tracks(0), step.analyze(tracks(0))))
    assert from_tracks.table.equals(from_result.table) and from_tracks.result.points.equals(from_result.result.points)
    code = (
        "import sys, numpy, step; walks = numpy.random.default_rng(0).normal(size=(30, 20, 2)).cumsum(1);"
        "print(step.fit_states(step.read_tracks(walks))); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_refined_row_says_which_estimator_gave_it():
    radius = np.resize([2] + [np.inf] * 9, 60)
    result = step.analyze(step.data.simulate_constant(60, 80, radius=radius, error=0.1, seed=0).table())
    refined = step.fit_states(result, n_states=1).result
    by_network = (refined.points["estimator"] == "network").to_numpy()
    assert 0.03 < by_network.mean() < 0.2 and set(refined.segments["estimator"]) == {"network", "population"}
    assert refined.points["D"][by_network].equals(result.points["D"][by_network])
    assert (refined.points["D"][~by_network] != result.points["D"][~by_network]).all()


@pytest.mark.parametrize("model", ["general", "anomalous"])
@pytest.mark.parametrize("error", [30, 0.3, (0.03, 30)])
def test_an_error_that_the_steps_rule_out_is_refused(model, error):
    free = simulate_population([0.1], n_points=1000, seed=0)
    with pytest.raises(step.InputError, match="ruled out" + ".*0.03 for 30 nm" * (error != 0.3)):
        step.analyze(free, dt=0.01, pixel_size=1, localization_error=error, model=model)


def test_an_error_that_is_a_little_off_is_not():
    stuck = simulate_population([0.0], n_points=20_000, seed=0)
    assert step.analyze(stuck, dt=0.01, localization_error=0.05).camera["error_x"][0] == 0.05


def test_a_focal_depth_in_nm_is_refused():
    with pytest.raises(step.InputError, match="focal_depth"):
        step.fit_states(tracks(0), focal_depth=700)
