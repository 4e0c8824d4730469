import runpy
from pathlib import Path

signatures = runpy.run_path(str(Path(__file__).parents[2] / ".ci" / "signatures.py"))


def test_every_public_argument_has_a_meaning():
    calls = {name: listed for _, name, _, listed in signatures["public_calls"]()}
    assert [f"{name}({each.name})" for name, listed in calls.items() for each in listed if not each.meaning] == []
    assert {"color", "ax"} <= {each.name for each in calls["Result.plot_track"]} and "Comparison.save" in calls


def test_a_class_without_a_constructor_shows_its_fields():
    [entry] = signatures["module_entries"]('class Pair(NamedTuple):\n    "Two."\n    low: Floats = 0  # the less\n')
    assert "class Pair(\n    low: Floats = 0,  # the less\n)" in entry
