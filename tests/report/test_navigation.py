"""Saved pages lead to each other and to their tables, in whatever order they were saved."""

from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lxml import html

from step.cli.commands import main
from step.results.folders import remove_states, write_folder
from step.results.outputs import own_files, read_summary

PAGE, TABLE = '<nav id="links"></nav>', pd.DataFrame({"D": [1.0]})
SUMMARIES = {"result": {"experiments": ["a"]}, "states": {"experiments": ["a"], "states": [{"D": 1}]}}


def links_of(page):
    links = html.fromstring(page.read_bytes()).xpath("//a/@href")
    return {(page.parent / unquote(link)).resolve() for link in links if not link.startswith("#")}


def save(folder, kind):
    write_folder(folder, {f"of_{kind}": TABLE}, SUMMARIES[kind], lambda: PAGE, kind=kind)


@pytest.mark.parametrize("order", [("result", "states"), ("states", "result")])
def test_pages_in_one_folder_link_to_each_other_while_they_last(tmp_path, order):
    for kind in order:
        save(tmp_path, kind)
    report, states = tmp_path / "report.html", tmp_path / "states.html"
    assert states in links_of(report) and report in links_of(states)
    assert all(own_files(tmp_path, kind) == read_summary(tmp_path, kind)["files"] for kind in order)
    remove_states(tmp_path, "states")
    assert {path.name for path in links_of(report)} == {"of_result.csv", "summary.json"}


def test_an_edited_page_is_left_alone(tmp_path):
    save(tmp_path, "result")
    (tmp_path / "report.html").write_text(PAGE + "my notes")
    save(tmp_path, "states")
    assert (tmp_path / "report.html").read_text() == PAGE + "my notes"


def test_a_comparison_leads_to_every_page_and_back(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("a", "b #1"):
        x, y = rng.normal(size=(2, 4, 30)).cumsum(axis=2).reshape(2, -1)
        table = pd.DataFrame({"track": np.repeat(range(4), 30), "frame": np.tile(range(30), 4), "x": x, "y": y})
        (tmp_path / name).mkdir()
        table.to_csv(tmp_path / name / f"cell {name}.csv", index=False)
    saved, out, flags = tmp_path / "saved", tmp_path / "out", ["--model", "brownian", "--states", "1", "--out"]
    for command in (
        ["analyze", tmp_path / "a", *flags, saved],
        ["compare", f"a={saved}", f"b={tmp_path / 'b #1'}", *flags, out],
    ):
        assert CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False).exit_code == 0
    links = {page: links_of(page) for page in tmp_path.rglob("*.html")}
    assert all(target.is_file() for targets in links.values() for target in targets)
    assert {saved / "overview.html", out / "b/overview.html", out / "differences.csv"} <= links[out / "comparison.html"]
    assert {saved / "states.html", saved / "cell a/report.html"} <= links[saved / "overview.html"]
    assert out / "comparison.html" in links[out / "b/overview.html"]
    assert out / "b/overview.html" in links[out / "b/cell b #1/report.html"]
