import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from step import InputError, report
from tests.report.examples import example_points

pytestmark = pytest.mark.filterwarnings("error")
AWKWARD = r"_$\frac{$ 50% & $x^"


def drawn(ax):
    ax.figure.draw_without_rendering()
    return ax


def words(ax):
    return [text.get_text() for text in (*ax.texts, *(ax.get_legend().get_texts() if ax.get_legend() else ()))]


@pytest.mark.parametrize(
    ("dim", "axes", "labels"),
    [(1, None, ("time (s)", "x (µm)")), (3, None, ("x (µm)", "y (µm)")), (3, "xz", ("x (µm)", "z (µm)"))],
)
def test_fields_in_any_dimension(dim, axes, labels, units):
    points = example_points(5, dim=dim)
    path, _ = report.plot_track(points[points.track == 0], units, axes=axes)
    for ax in (path, report.plot_tracks(points, units, axes=axes), report.plot_map(points, units, axes=axes)):
        assert (ax.get_xlabel(), ax.get_ylabel()) == labels


def test_a_given_ax_is_used_and_nothing_global_changes(units):
    ax, settings = Figure().add_subplot(), dict(plt.rcParams)
    assert report.plot_tracks(example_points(3), units, ax=ax) is ax
    assert not plt.get_fignums() and dict(plt.rcParams) == settings


def test_a_time_course_holds_each_value_until_the_next_point(units):
    points = example_points(1, 4).assign(t=[0.0, 1, 3, 4], D=[1.0, 1, 5, 5], segment=[0, 0, 1, 1])
    _, course = report.plot_track(points, units)
    _, line, changes = course.collections
    level = [segment.tolist() for segment in line.get_segments()[::2]]
    assert level == [[[0, 1], [1, 1]], [[1, 1], [3, 1]], [[3, 5], [4, 5]]]
    assert [segment[0, 0] for segment in changes.get_segments()] == [3]


def test_motion_and_state_courses(units):
    points = example_points(1).assign(state=lambda table: table.segment + 1.0)
    path, course = report.plot_track(points, units, color="motion")
    colors = dict(zip(words(course), (to_hex(line.get_color()) for line in course.lines), strict=True))
    assert [to_hex(color) for color in path.collections[0].get_colors()] == [colors[m] for m in points.motion[:-1]]
    assert words(drawn(report.plot_track(points, units, color="state")[1])) == ["state 1", "state 2"]


def test_steps_never_join_two_tracks(units):
    points = pd.DataFrame({"movie": "m", "track": list("aabcc"), "x": [0.0, 1, 10, 20, 21], "y": 0.0, "D": 1.0})
    steps = report.plot_tracks(points, units).collections[0].get_segments()
    assert sorted(step[:, 0].tolist() for step in steps) == [[0, 1], [20, 21]]


@pytest.mark.parametrize(("n_tracks", "n_points", "note"), [(50_000, 4, ["1,000 of 50,000 tracks"]), (2, 100_000, [])])
def test_large_fields_are_thinned_and_say_so(n_tracks, n_points, note, units):
    ax = report.plot_tracks(example_points(n_tracks, n_points), units, max_points=3_000)
    assert 2_900 < len(ax.collections[0].get_segments()) <= 3_000
    assert words(ax) == note


def test_a_map_puts_values_where_they_were_measured(units):
    x, y = np.random.default_rng(0).uniform(0, [8, 4], (4_000, 2)).T
    points = pd.DataFrame({"x": x, "y": y, "motion": np.where((x > 4) & (y > 2), "directed", "free")})
    ax = report.plot_map(points, units, bins=4)
    key = dict(zip(words(ax), (to_hex(p.get_facecolor()) for p in ax.get_legend().get_patches()), strict=True))
    cells = [[to_hex(color) for color in row] for row in ax.images[0].get_array()[:2]]
    assert cells == [[key["free"]] * 4, [key["free"]] * 2 + [key["directed"]] * 2]
    assert ax.images[0].origin == "lower" and ax.images[0].get_extent()[1] == pytest.approx(8, abs=0.01)


def test_rows_weigh_as_much_as_their_points(units):
    tracks = pd.DataFrame({"D": [0.01, 10, np.nan], "n_points": [2, 98, 1]})
    for weighted, expected in ((True, [0.02, 0.98]), (False, [0.5, 0.5])):
        shares = report.plot_distribution(tracks, units, weighted=weighted).patches[0].get_data().values
        assert shares[[0, -1]] == pytest.approx(expected)


def test_empty_estimates_give_a_message(units):
    points = example_points(1).assign(D=np.nan, alpha=np.nan, motion=None)
    plots = [plot(points, units) for plot in (report.plot_map, report.plot_distribution, report.plot_alpha_D)]
    plots += [report.plot_track(points, units)[1], report.plot_tracks(points[:1], units)]
    plots += [report.plot_msd(pd.DataFrame({"tau": [1.0], "msd": [0.0]}), units)]
    assert all(words(drawn(ax))[0].startswith("No ") for ax in plots)


def test_msd_curves_with_different_frame_intervals_stay_apart(units):
    msd = pd.DataFrame({"lag": [1, 2, 1, 2], "tau": [0.01, 0.02, 1, 2], "msd": [1.0, 2, 3, 4]})
    assert len(report.plot_msd(msd, units).collections[0].get_segments()) == 2


def test_users_text_is_not_mathematics(units, states):
    comparison = states((AWKWARD, "b"))
    ax = drawn(report.plot_comparison(comparison["conditions"], comparison["movies"]))
    assert words(ax) == [AWKWARD.replace("$", r"\$"), "b"]
    points = example_points(2).assign(**{AWKWARD: 1.0, "kind": AWKWARD})
    for name in (AWKWARD, "kind"):
        drawn(report.plot_tracks(points, units, color=name))
        drawn(report.plot_distribution(points, units, value=name))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p, u: report.plot_track(p, u), "one track"),
        (lambda p, u: report.plot_track(p[:9], u, ax=Figure().add_subplot()), "pair"),
        (lambda p, u: report.plot_tracks(p.assign(movie=p.track), u), "movie="),
        (lambda p, u: report.plot_tracks(p, u, axes="xz"), "x, y"),
        (lambda p, u: report.plot_map(p, u, bins=10**6), "bins"),
        (lambda p, u: report.plot_distribution(p, u, bins=0), "bins"),
        (lambda p, u: report.plot_alpha_D(p.drop(columns="alpha"), u), "no column 'alpha'"),
    ],
)
def test_mistakes_are_explained(call, message, units):
    with pytest.raises(InputError, match=message):
        call(example_points(2), units)
