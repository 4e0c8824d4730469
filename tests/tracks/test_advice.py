"""When a refusal suggests an argument, passing that argument gets past it."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from step import InputError, read_tracks

pytestmark = pytest.mark.filterwarnings("ignore:.*two points in one frame")
NOISE = np.random.default_rng(0).uniform(-1, 1, 36)


def without_frames(table, **clock):
    return table.drop(columns="frame").assign(**clock)


# Each fault changes the table, and may add arguments. Each has its own columns, so that any can be combined.
CLOCK_FAULTS = {
    "none": lambda t: (t, {}),
    "fractional frames": lambda t: (t.assign(frame=t.frame / 50), {}),
    "fractional frames that were named": lambda t: (without_frames(t, n=t.frame / 50), {"columns": {"frame": "n"}}),
    "two frames": lambda t: (t.assign(frame_id=t.frame + 1), {}),
    "another dt": lambda t: (t.assign(time_s=t.frame / 50), {"dt": 0.5}),
    "another dt and no frames": lambda t: (without_frames(t, t=t.frame / 50), {"dt": 0.5}),
    "irregular": lambda t: (without_frames(t, t=(t.frame + NOISE / 2) / 50), {}),
    "irregular ms": lambda t: (without_frames(t, t=(t.frame + NOISE / 2) * 20), {"dt": 0.02}),
    "whole ticks": lambda t: (without_frames(t, time=np.rint((t.frame + NOISE / 2) * 20)), {}),
    "an unknown unit": lambda t: (without_frames(t, **{"t (ticks)": t.frame * 7}), {"dt": 0.5}),
}
PLACE_FAULTS = {
    "none": lambda t: (t, {}),
    "calibrated": lambda t: (t.rename(columns={"x": "x [nm]", "y": "y [nm]"}), {"pixel_size": 0.1}),
    "z in nm": lambda t: (t.assign(z_nm=t.x), {}),
    "y in nm": lambda t: (t.rename(columns={"x": "x [px]", "y": "y [nm]"}), {}),
    "two x": lambda t: (t.assign(position_x=t.x + 1), {}),
    "a result": lambda t: (t.assign(segment=0) if "t" in t else t, {"pixel_size": 0.1}),
}
LABEL_FAULTS = {
    "none": lambda t: (t, {}),
    "two tracks": lambda t: (t.assign(particle=t.track + 1), {}),
    "an unnamed movie": lambda t: (t.assign(movie=["a"] * 35 + [None]), {}),
}


def suggestions(message):
    """Each set of arguments that a message spells out."""
    found = [{"columns": ast.literal_eval(text)} for text in re.findall(r"columns=(\{(?:[^{}.]|\.\d)*\})", message)]
    for words, arguments in [
        ("override=True", {"override": True}),
        ("pixel_size=1 ", {"pixel_size": 1}),
        ("Pass pixel_size, ", {"pixel_size": 0.1}),
        ("Pass dt", {"dt": 0.02}),
        ("Leave dt out", {"dt": None}),
        ("Leave pixel_size out", {"pixel_size": None}),
    ]:
        found += [arguments] if words in message else []
    return found


def merged(arguments, advice):
    """The advice added to the arguments. A column that it gives a role loses any other."""
    new = advice.get("columns", {})
    old = {role: name for role, name in arguments.get("columns", {}).items() if not name or name not in new.values()}
    return arguments | advice | {"columns": old | new}


def follow(source, arguments, seen=()):
    """Follow every suggestion of every refusal, and return the tracks at the end of each way."""
    try:
        return [read_tracks(source, **arguments)]
    except InputError as error:
        message = str(error)
    assert message not in seen, f"{arguments} does not get past: {message}"
    assert suggestions(message), message
    return [t for advice in suggestions(message) for t in follow(source, merged(arguments, advice), (*seen, message))]


@given(
    faults=st.tuples(*(st.sampled_from(sorted(kind)) for kind in (CLOCK_FAULTS, PLACE_FAULTS, LABEL_FAULTS))),
    saved=st.booleans(),
)
@settings(max_examples=80)
def test_advice_on_tables_can_be_followed(faults, saved, clean, tmp_path_factory):
    table, arguments = clean, {}
    for kind, name in zip((CLOCK_FAULTS, PLACE_FAULTS, LABEL_FAULTS), faults, strict=True):
        table, more = kind[name](table)
        arguments |= more
    path = tmp_path_factory.mktemp("advice") / "cell.csv"
    table.to_csv(path, index=False)
    assert all(tracks.n_tracks == 3 for tracks in follow(path if saved else table, arguments))


@given(order=st.permutations(["track", "frame", "x", "y"]), seconds=st.booleans(), suffix=st.sampled_from("tm"))
def test_advice_on_positions_gives_the_tracks(order, seconds, suffix, clean, tmp_path_factory):
    table = clean.assign(x=clean.x + 9 * clean.track, frame=clean.frame / (50 if seconds else 1))
    path = tmp_path_factory.mktemp("advice") / "cell"
    if suffix == "t":
        np.savetxt(path, table[order])
    else:
        savemat(path, {"a": table[order].to_numpy(), "b": table[order].to_numpy()}, appendmat=False)
    (tracks,) = follow(path, {})
    assert tracks.frames.tolist() == clean.frame.tolist()
    np.testing.assert_allclose(tracks.positions, table[[name for name in order if name in "xy"]])


def test_advice_on_other_sources_can_be_followed(clean, clean_edges, model_xml, write):
    xy = clean[["x", "y"]].to_numpy()
    for source, arguments in [
        (write(model_xml(clean, clean_edges), "a.xml"), {"dt": 0.5, "pixel_size": 0.1}),
        (write("1;0;1;2\n2;0;1;2;3\n3;0;1;2;3;4;5\n", "task1.txt"), {}),
        (np.c_[(2 + NOISE).cumsum() / 100, xy], {}),
        (np.c_[clean.track, xy], {}),
        ([clean, clean.assign(z=clean.x)], {}),
        ([clean, clean.drop(columns="y")], {}),
        (pd.concat([clean, clean[["frame"]] + 1], axis=1), {}),
    ]:
        with pytest.raises(InputError):
            read_tracks(source, **arguments)
        assert follow(source, arguments)
