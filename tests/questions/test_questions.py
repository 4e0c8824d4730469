"""Residence times, regions, maps and angles, against simulations whose answers are known."""

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from click.testing import CliRunner

import step
from benchmarks.questions import PIXEL, covers, discs, nucleus, read, zones
from step.cli import main
from step.data import simulate_population
from step.experiment.experiment import prepare
from step.questions import simulate_binding


def slow(*kinds, dt=0.5, min_length=None, **options):
    table = simulate_binding(*kinds, dt=dt, **{"n_events": 5000, "n_frames": 400, "seed": 0} | options)
    return prepare(read(table, dt).select(min_length=min_length), 0.03, 0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": 0.2},
        {"missing": 0.3, "max_gap": 3},
        {"min_length": 4},
        {"n_frames": 60},
        {"missing": 0.05, "max_gap": 0},
    ],
    ids=["plain", "broken tracks", "long gaps", "short tracks dropped", "short movie", "no gaps bridged"],
)
def test_lifetimes_are_free_of_how_they_were_filmed(options):
    source = slow([1.5, 15], [0.7, 0.3], bleaching=0.04, n_events=10_000, **options)
    table = step.residence_times(source, bleaching=0.04).table
    assert np.allclose(table["lifetime"], [1.5, 15], rtol=0.15)
    assert np.allclose(table["fraction"], [0.7, 0.3], atol=0.04)


def test_several_intervals_measure_bleaching():
    found = step.residence_times([slow([10], dt=dt, bleaching=0.05 / dt, seed=i) for i, dt in enumerate((0.1, 0.5, 2))])
    assert np.allclose(found.table["lifetime"], [10], rtol=0.07) and np.isclose(found.bleaching, 0.5, rtol=0.05)


def test_every_output_says_when_lifetimes_are_lower_bounds(tmp_path):
    found = step.residence_times(slow([10], bleaching=0.1))
    assert found.bleaching is None and found.table["lower_bound"].all() and np.isinf(found.table["lifetime_high"]).all()
    assert np.allclose(found.table["lifetime"], [5], rtol=0.06)
    found.save(tmp_path)
    texts = [
        repr(found),
        found.plot().texts[0].get_text(),
        *((tmp_path / f"residence.{end}").read_text() for end in ("html", "json")),
    ]
    assert all("lower bounds" in " ".join(text.split()) for text in texts)


def test_a_power_law_wins_only_where_it_is_true():
    lifetimes = 2 / np.random.default_rng(0).gamma(1.2, size=4000)
    broad = step.residence_times(slow(lifetimes, np.full(4000, 1 / 4000)), bleaching=0)
    two = step.residence_times(slow([1.5, 15], [0.7, 0.3]), bleaching=0)
    assert broad.selection["bic"].iloc[-1] < 0 < two.selection["bic"].iloc[-1] and abs(broad.power_law - 1.2) < 0.15


@pytest.mark.parametrize("D", [0.05, 1])
def test_mobile_tracks_are_no_binding_events(D):
    bound = simulate_binding([10], n_events=2000, seed=0)
    bound["x"] += 0.5 * (np.random.default_rng(0).random(len(bound)) < 0.01)  # strays do not make a track mobile
    free = simulate_population([D], n_points=6000, dt=0.5, lifetime=2, seed=0)
    table = pd.concat([bound, free.assign(track=free["track"] + len(bound))])
    found = step.residence_times(prepare(read(table, 0.5), 0.03, 0), bleaching=0)
    assert found.table["lifetime"].tolist() == pytest.approx([10], rel=0.07)


def test_tracks_are_not_joined_where_chance_would_join_them():
    table = simulate_binding([3], n_events=3000, n_frames=300, seed=0)
    table[["x", "y"]] -= table.groupby("track")[["x", "y"]].transform("mean")
    found = step.residence_times(prepare(read(table, 0.5), 0.03, 0), bleaching=0)
    assert found.table["lifetime"].tolist() == pytest.approx([3], rel=0.07)


def test_a_control_with_several_rates_is_pointed_out():
    found = step.residence_times(slow([10], bleaching=0.05), control=slow([1, np.inf], [0.6, 0.4], bleaching=0.05))
    assert np.allclose(found.table["lifetime"], [10], rtol=0.1) and "several rates" in found.notes[0]


@pytest.fixture(scope="module")
def cells():
    rng = np.random.default_rng(0)
    masks = [discs(rng) for _ in range(3)]
    return [prepare(nucleus(rng, mask, n_tracks=3000)) for mask in masks], masks


def test_regions_find_an_enrichment_and_nothing_else(cells):
    regions = [step.read_regions(mask, pixel_size=PIXEL) for mask in cells[1]]
    true, shuffled = (
        step.compare_regions(cells[0], each, n_states=2, progress=False)
        for each in (regions, np.roll(regions, 1).tolist())
    )
    assert list(true.conditions["condition"].unique()) == ["outside", "inside"] and true.summary["paired"]
    assert abs(true.differences["difference"][0] - 0.2) < 0.05 and abs(shuffled.differences["difference"][0]) < 0.04
    assert abs(shuffled.D_differences["ratio"][1] - 1) < 0.06
    assert np.allclose(true.spectra.groupby("condition")["share"].sum(), 1) and len(true.figure().axes) == 3


def test_noise_does_not_carry_bound_molecules_across_the_border():
    bound, free = (simulate_population([D], n_points=5000, lifetime=20, seed=D) for D in (0, 3))
    bound["x"] -= bound.groupby("track")["x"].transform("mean") - 10.02  # 20 nm inside, with an error of 30 nm
    tracks = read(pd.concat([bound, free.assign(track=free["track"] + len(bound))]), 0.01)
    right = step.read_regions(np.tile(np.arange(2000) > 1000, (2000, 1)), pixel_size=0.01)
    outside = step.compare_regions(prepare(tracks, 0.03, 0), right, n_states=2, progress=False).conditions.iloc[0]
    assert outside["fraction"] < 0.05


def test_a_larger_error_inside_frees_no_molecule():
    table = simulate_population([0.02, 0.5], [0.4, 0.6], n_points=8000, localization_error=0, lifetime=6, seed=0)
    noise = np.random.default_rng(0).standard_normal((len(table), 2))
    outside = table.assign(x=table["x"] + 30 + 0.03 * noise[:, 0], y=table["y"] + 0.03 * noise[:, 1])
    inside = table.assign(x=table["x"] + 3 + 0.05 * noise[:, 1], y=table["y"] + 3 + 0.05 * noise[:, 0])
    tracks = read(pd.concat([outside, inside.assign(track=inside["track"] + len(table))]), 0.01)
    found = step.compare_regions(tracks, step.read_regions(np.ones((27, 27)), pixel_size=1), n_states=2, progress=False)
    assert abs(found.differences["difference"][0]) < 0.05


def test_regions_find_a_slower_zone():
    left = step.read_regions(np.arange(200)[None].repeat(200, 0) < 100, pixel_size=0.1)
    found = step.compare_regions(zones(0, 0.03, 1, n_steps=8000), left, n_states=1, alpha=1, progress=False)
    assert np.isclose(found.D_differences["ratio"][0], 0.2, rtol=0.15)


def test_select_keeps_whole_tracks_by_their_first_point(cells):
    tracks, regions = cells[0][0].tracks, step.read_regions(cells[1][0], pixel_size=PIXEL)
    kept, starts_inside = tracks.select(region=regions), regions.contains(tracks)[tracks.offsets[:-1]]
    assert (kept.ids == tracks.ids[starts_inside]).all() and (kept.lengths == tracks.lengths[starts_inside]).all()
    assert not regions.contains(kept).all()


def test_files_of_regions_agree(tmp_path):
    y, x = np.mgrid[:40, :60]
    mask = (((x - 19.5) / 10) ** 2 + ((y - 9.5) / 5) ** 2 < 1) | ((x >= 40) & (x < 50) & (y >= 20) & (y < 30))
    tifffile.imwrite(
        tmp_path / "mask.tif", mask.astype("u1"), imagej=True, resolution=(10, 10), metadata={"unit": "um"}
    )
    oval = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=5, right=30, bottom=15, name="oval")
    roifile.roiwrite(
        tmp_path / "set.zip", [oval, roifile.ImagejRoi.frompoints([[40, 20], [50, 20], [50, 30], [40, 30]])]
    )
    pixels = pd.DataFrame({"track": 0, "frame": np.arange(x.size), "x": x.ravel(), "y": y.ravel()})
    for name in ("mask.tif", "set.zip"):
        for tracks in (step.read_tracks(pixels), step.read_tracks(pixels, pixel_size=0.1)):
            assert (step.read_regions(tmp_path / name).contains(tracks) == mask.ravel()).all()


def test_pairing_cancels_what_differs_between_cells():
    def cell(bound, seed):
        return read(simulate_population([0, 3], [bound, 1 - bound], n_points=2500, lifetime=3, seed=seed), 0.01)

    sides = {
        name: [cell(f + change, i) for i, f in enumerate((0.15, 0.4, 0.65))]
        for name, change in (("before", 0), ("after", 0.1))
    }
    found = step.compare(sides, n_states=2, paired=True, progress=False)
    assert found.differences["p_value"][0] < 0.05 and abs(found.differences["difference"][0] - 0.1) < 0.03
    with pytest.raises(step.InputError, match="no partner"):
        step.compare(sides | {"after": sides["after"][:2]}, paired=True, progress=False)


def test_a_map_of_two_zones():
    table = step.diffusion_map(zones(0, 0.03, 1)).table
    truth = np.where(table["x"] < 10, 0.1, 0.5)
    assert len(table) >= 50 and np.median(abs(table["D"] / truth - 1)) < 0.06
    assert 0.8 < covers(table, "D", truth).mean() < 0.97 and 0.8 < covers(table, "velocity_x", 0).mean() < 0.97


def test_a_map_allows_for_the_search_radius():
    table = simulate_population([2], n_points=20_000, linking_radius=0.45, seed=0)
    assert np.isclose(step.diffusion_map(read(table, 0.01)).table["D"].mean(), 2, rtol=0.06)


def test_a_map_leaves_out_wrong_links():
    table = simulate_population([0.05], n_points=15_000, lifetime=40, wrong_links=0.02, linking_radius=1.5, seed=0)
    found = step.diffusion_map(prepare(read(table, 0.01), 0.03, 0))
    assert np.isclose(found.table["D"].median(), 0.05, rtol=0.15) and "wrong links" in found.notes[0]


def test_noise_draws_no_arrows_towards_a_dense_spot():
    x, y = np.random.default_rng(0).normal(0, 0.03, (2, 12_000))
    spot = read(pd.DataFrame({"track": np.arange(12_000) // 4, "frame": np.arange(12_000), "x": x, "y": y}), 0.01)
    assert step.report.has_drift(step.diffusion_map(prepare(spot, 0.03, 0)).table).mean() < 0.1


@pytest.mark.parametrize(
    ("alpha", "min_step", "low", "high"), [(1, None, 0.9, 1.1), (1, 0.05, 0.85, 1.15), (0.6, None, 1.3, 3)]
)
def test_angles_tell_memory_from_noise(alpha, min_step, low, high):
    table = simulate_population([0.2], alpha=[alpha], n_points=30_000, exposure=0.005, lifetime=20, seed=0)
    found = step.jump_angles(prepare(read(table, 0.01), 0.03, 0.005), min_step=min_step)
    assert low < found.table["anisotropy"][0] / found.table["expected"][0] < high


def test_an_excess_that_noise_could_give_is_pointed_out():
    tracks = read(simulate_population([0.02], n_points=10_000, seed=0), 0.01)
    right, too_low = (step.jump_angles(prepare(tracks, error, 0)).notes for error in (0.03, 0.026))
    assert not right and "localisation error" in too_low[0]


def test_dim_molecules_explain_their_own_reversals():
    rng, table = np.random.default_rng(0), simulate_population([0.15], n_points=40_000, localization_error=0, seed=0)
    error = rng.choice([0.015, 0.05], table["track"].max() + 1)[table["track"]]
    table[["x", "y"]] += error[:, None] * rng.standard_normal((len(table), 2))
    rows = step.jump_angles(step.read_tracks(table.assign(x_err=error, y_err=error), dt=0.01, pixel_size=1)).by_length
    assert np.allclose(rows["anisotropy"], rows["expected"], rtol=0.25)
    assert rows["length"].between(rows["shortest"], rows["longest"]).all()


def test_answers_by_state(cells):
    states = step.fit_states(cells[0], n_states=2, progress=False)
    angles, table = step.jump_angles(states).table, step.diffusion_map(states).table
    assert list(angles["label"]) == ["bound", "free"] and np.allclose(
        angles["anisotropy"], angles["expected"], rtol=0.15
    )
    # Tracks last five frames, and a bound molecule unbinds at 5 per s.
    assert np.isclose(
        step.residence_times(states, bleaching=-np.log(0.8) / 0.01).table["lifetime"].max(), 0.2, rtol=0.5
    )
    assert np.allclose(table["fraction_bound"] + table["fraction_free"], 1)
    assert abs(table["fraction_bound"].mean() - states.table["fraction"][0]) < 0.02


TINY = step.read_tracks([np.random.default_rng(0).normal(size=(6, 2))], dt=0.5, pixel_size=1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: step.residence_times(TINY), "binding events"),
        (lambda: step.jump_angles(TINY), "pairs of successive steps"),
        (lambda: step.diffusion_map(TINY), "5 steps"),
        (lambda: step.diffusion_map([]), "no tracks"),
        (lambda: step.diffusion_map(TINY, cell=-1), "cell must"),
        (lambda: step.jump_angles(TINY.select(axes="x")), "two axes"),
        (lambda: step.residence_times(TINY.select(max_length=9)), "max_length"),
        (lambda: step.residence_times(TINY, control=TINY, bleaching=0.1), "not both"),
        (lambda: step.residence_times(slow([3], n_events=200), control=slow([9], dt=1, n_events=200)), "frame time"),
        (lambda: step.residence_times(slow([20], n_events=500), control=slow([5], n_events=500)), "swapped"),
        (lambda: step.residence_times(slow([20], n_events=500), bleaching=0.2), "longer than bleaching allows"),
        (lambda: TINY.select(region=step.read_regions(np.eye(4)[::-1], pixel_size=100)), "miss the field"),
        (lambda: step.compare_regions([TINY], [np.ones((9, 9))] * 2), "one for each"),
        (lambda: step.compare_regions([TINY], step.read_regions(np.ones((9, 9)), pixel_size=1)), "each side"),
        (lambda: step.read_regions(np.full((4, 4), 0.5)), "no label image"),
        (lambda: TINY.select(region=step.read_regions(np.ones((9, 9)))), "how large the pixels"),
        (lambda: step.read_regions("missing.tif"), "Cannot read"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(step.InputError, match=cause):
        call()


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate_population([0, 3], [0.4, 0.6], n_points=2000, seed=0).to_csv("cell.csv", index=False)
    np.save("mask.npy", np.arange(20)[None].repeat(20, 0) < 10)

    def run(command):
        done = CliRunner().invoke(main, command.split())
        assert done.exit_code == 0, done.output
        return done.output

    run("analyze cell.csv --dt 0.01 --pixel-size 1 --angles --map --residence --out out")
    assert all(
        f'<section id="{kind}">' in (tmp_path / "out/report.html").read_text()
        for kind in ("angles", "map", "residence")
    )
    run("map out --states 2 --cell 5")
    assert pd.read_csv("out/map.csv")["width"].eq(5).all() and "fraction_bound" in pd.read_csv("out/map.csv")
    assert "inside minus outside" in run("regions out --mask mask.npy --mask-pixel-size 1 --states 2")
    assert "start in the regions of mask.npy" in " ".join(
        run("analyze cell.csv --dt 0.01 --pixel-size 1 --mask mask.npy --mask-pixel-size 1 --out out").split()
    )
    assert not (tmp_path / "out/map.csv").exists()  # it was of other tracks
