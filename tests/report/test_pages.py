import re
from base64 import b64decode

import matplotlib
import numpy as np
import pandas as pd
import pytest
from lxml import etree, html
from scipy import stats

from step import report
from tests.report.examples import example_points

pytestmark = pytest.mark.filterwarnings("error")
MARKUP = '<script>document.title="run"</script><img src=x> & {{ 7*7 }} $a^$ 細胞'


def text_of(page):
    return " ".join(html.fromstring(page).find("body").text_content().split())


def text_of_figures(page):
    images = (b64decode(source.split(",")[1]) for source in html.fromstring(page).xpath("//img/@src"))
    return [text for image in images for text in etree.fromstring(image).xpath("//*[local-name()='text']/text()")]


@pytest.mark.parametrize(("model", "dim"), [("brownian", 1), ("anomalous", 3)])
def test_each_model_shows_only_what_it_gives(model, dim, tables):
    page = report.render_report(*tables(example_points(2, dim=dim), model))
    figures = text_of_figures(page)
    assert ("D (µm²/s)" in figures, "α" in figures) == (model == "brownian", model == "anomalous")
    assert f"2 tracks in {dim}D" in text_of(page) and f"Its {model} model" in text_of(page)


def test_uncalibrated_single_points_are_reported_as_such(tables):
    *frames, summary = tables(example_points(3, 1).assign(D=np.nan, alpha=np.nan, motion=None))
    page = report.render_report(*frames, summary | {"units": {"length": "px", "time": "frame"}})
    assert "px²/frame" in text_of(page) and "No track has two points" in text_of(page)
    assert "µm" not in text_of(page) + "".join(text_of_figures(page))


def test_the_users_style_changes_nothing(states):
    plain = report.render_comparison(states())
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert report.render_comparison(states()) == plain
        assert matplotlib.rcParams["text.usetex"]


def test_a_large_result_stays_small(tables):
    points = pd.concat([example_points(3, 5_000), example_points(30_000, 3).assign(track=lambda t: t.track + 3)])
    points[["x", "y"]] = np.random.default_rng(0).random((len(points), 2))
    *frames, summary = tables(points)
    summary |= {"notes": ["long " * 10_000] * 2_000, "camera": summary["camera"] + [{"movie": n} for n in range(5_000)]}
    page = report.render_report(*frames, summary)
    assert len(page.encode()) < 5e6
    assert "1950 more" in page and "4,971 more rows" in page and "of the 30,003 tracks, the 5 longest" in page


def test_states_and_comparisons(states):
    text = text_of(report.render_states(states()))
    assert "0.02 (0 to 0.022)" in text and "2 (1.8 to ∞)" in text and "within the focal plane" in text
    page = report.render_comparison(states((MARKUP, "mutant")))
    assert MARKUP in text_of(page) and not html.fromstring(page).xpath("//script")


def test_an_overview_links_only_within_its_folder(units):
    movies = pd.DataFrame({"movie": ["a", MARKUP], "folder": ["note:a?", None], "error": [None, MARKUP], "D": 1.0})
    page = report.render_overview(movies, {"units": units})
    assert html.fromstring(page).xpath("//@href") == ["#failures", "./note%3Aa%3F/report.html"]
    assert "1 movie analysed, 1 failed" in text_of(page) and text_of(page).count(MARKUP) == 2
    assert "report.html" not in report.render_overview(movies, {"units": units, "settings": {"html": False}})


def test_methods_name_no_folder_of_the_users(tables):
    summary = tables(example_points(1))[-1] | {"settings": {"model": "/home/someone/mine.safetensors"}}
    text = report.methods_paragraph(summary)
    assert "(mine.safetensors)" in text and "someone" not in text and "STEP 0.1.0" in text


def test_methods_say_what_happened(tables):
    summary = tables(example_points(4))[-1]
    summary["counts"] |= {"analysed_tracks": 3, "points_with_D": 200, "points_with_alpha": 97}
    summary["camera"][0] |= {"exposure": 0, "exposure_low": 0, "exposure_high": 0.004, "exposure_source": "estimated"}
    summary["selection"] = [{"max_step": 1.5}, {"min_length": 8}]
    text = report.methods_paragraph(summary)
    assert "longer than 1.5 µm, then limited to those of at least 8 points. That left 4 tracks" in text
    assert "3 of them" in text and "D at 200 points" in text and "α at 97 points" in text
    assert "as 0 s (90%: 0 to 0.004)" in text and "refined" not in text
    assert "refined" in report.methods_paragraph(summary | {"settings": {"model": "general", "refined": True}})
    assert "α at" not in report.methods_paragraph(summary | {"medians": {"D": 1, "alpha": None}})
    published = report.methods_paragraph(summary | {"settings": {"model": "XResAttn"}})
    assert "no intervals" in published and "90%" not in published and "exposure" not in published
    summary["counts"]["analysed_tracks"] = 0
    assert "estimated" not in report.methods_paragraph(summary)


def test_a_fit_of_states_is_described_as_it_went(states):
    fit = states()
    fit["summary"] |= {"n_steps": 5_000, "n_steps_fitted": 1_000}
    assert "a random 1,000 of the 5,000" in text_of(report.render_states(fit))
    page = html.fromstring(report.render_comparison(fit))
    assert "leave out the spread" in page.get_element_by_id("states").text_content()
    assert "from the spread between replicates" in page.get_element_by_id("differences").text_content()
    fit["summary"]["converged"] = False
    text = text_of(report.render_states(fit))
    assert "did not converge" in text and "90%" not in text


def test_every_page_shows_warnings(tables, states, units):
    *frames, summary = tables(example_points(2))
    warned, fit = {"warnings": [MARKUP]}, states()
    fit["summary"] |= warned
    movies = pd.DataFrame({"movie": ["a", "b"], "folder": ["a", "b"], "error": "", "warnings": ["", "equal axes"]})
    overview = report.render_overview(movies, {"units": units} | warned)
    others = report.render_report(*frames, summary | warned), report.render_states(fit), report.render_comparison(fit)
    assert [text_of(page).count(MARKUP) for page in (overview, *others)] == [1] * 4
    assert html.fromstring(overview).xpath("//tr[@class='marked']/td[1]//text()") == ["b"]


def test_the_overview_starts_with_the_cells(units):
    movies = pd.DataFrame({"movie": ["a", "b", "c"], "folder": "", "error": ["", "", "Empty."], "D": 1.0})
    summary = {"units": units, "warnings": ["Axes differ."]}
    page = html.fromstring(report.render_overview(movies.assign(warnings=["", "equal axes", None]), summary))
    assert page.xpath("//section/@id") == ["movies", "warnings", "failures"]
    assert page.xpath("//th/text()")[:2] == ["movie", "warnings"]
    assert "1 of 2 cells has warnings" in page.find_class("answer")[0].text_content()


def test_states_go_by_their_labels_and_terms_are_explained(states):
    page = report.render_states(states())
    assert "30% bound (D = 0.02 µm²/s) and 70% fast" in text_of(page) and "Dwell time. How long" in text_of(page)
    page = report.render_comparison(states())
    assert "bound" in text_of_figures(page) and "state 0" not in text_of(page) + "".join(text_of_figures(page))
    assert "Welch's t test" in html.fromstring(page).get_element_by_id("methods").text_content()


def test_a_comparison_opens_with_its_answer(states):
    page = html.fromstring(report.render_comparison(states()))
    answer = page.xpath("string(//h1/following-sibling::*[1])")
    assert answer.startswith("mutant differs from wild type: the share of bound molecules is 25% against 40%")
    assert "3 and 3 cells" in answer


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        (
            {"bound": ([0.3, 0.4, 0.5], [0.3, 0.35, 0.45])},
            ["does not clearly differ", "but this rests on 3 and 3 cells"],
        ),
        ({"bound": ([0.1, 0.9], [0.2, 0.7])}, ["could miss a difference of any size"]),
        ({"bound": ([0.4], [0.2, 0.3])}, ["cannot be told", "25% against 40%", "2 and 1 cell"]),
        (
            {"bound": ([0.3, 0.4, 0.5],) * 2, "slow_D": {"mutant": 0.04}},
            ["mutant differs", "D of bound molecules is 2 times", "-fold"],
        ),
        ({"bound": ([0.3, 0.4, 0.5, 0.45],) * 2, "replicates": 2}, ["4 and 4 cells in 2 and 2 replicates"]),
    ],
)
def test_the_answer_claims_no_more_than_the_test_found(states, options, parts):
    [answer] = report.comparison_answers(states(**options))
    assert all(part in answer for part in parts), answer


@pytest.mark.parametrize(("n_cells", "n_conditions"), [(3, 2), (8, 2), (4, 4)])
def test_what_could_be_missed_is_found_four_times_in_five(states, n_cells, n_conditions):
    shares = np.linspace(0.35, 0.45, n_cells)
    answer, *_ = report.comparison_answers(states("abcd"[:n_conditions], [shares] * n_conditions))
    least = float(re.search(r"under ([\d.]+) percentage", answer)[1]) / 100
    control, treated = np.random.default_rng(0).normal(0, shares.std(ddof=1), (2, n_cells, 5_000))
    found = stats.ttest_ind(treated + least, control).pvalue < 0.05 / (n_conditions - 1)
    assert found.mean() == pytest.approx(0.8, abs=0.03)
