import json
import os
import shutil
import subprocess
from base64 import b64decode

import matplotlib
import numpy as np
import pandas as pd
import pytest
from lxml import etree, html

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
    assert "1950 more" in page and "4,971 more rows" in page


def test_states_and_comparisons(states):
    text = text_of(report.render_states(states()))
    assert "0.02 (0 to 0.022)" in text and "2 (1.8 to ∞)" in text and "within the focal plane" in text
    page = report.render_comparison(states((MARKUP, "mutant")))
    assert MARKUP in text_of(page) and not html.fromstring(page).xpath("//script")


def test_an_overview_links_only_within_its_folder(units):
    movies = pd.DataFrame({"movie": ["a", MARKUP], "folder": ["note:a?", None], "error": [None, MARKUP], "D": 1.0})
    page = report.render_overview(movies, {"units": units})
    assert html.fromstring(page).xpath("//@href") == ["./note%3Aa%3F/report.html"]
    assert "1 movie analysed, 1 failed" in text_of(page) and text_of(page).count(MARKUP) == 2
    assert "href" not in report.render_overview(movies, {"units": units, "settings": {"html": False}})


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


INSPECTOR = """<meta charset="utf-8"><iframe src="report.html" width="400" onload="
  const page = this.contentDocument;
  document.querySelector('pre').textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    scripts: page.scripts.length,
    images: [...page.images].map(image => [image.naturalWidth > 0, image.src.slice(0, 5)]),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  })"></iframe><pre></pre>"""


def test_in_a_browser(tmp_path, tables, states):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("Chromium is not on the PATH")
    *frames, summary = tables(example_points(3).assign(movie=MARKUP, track=lambda t: MARKUP + t.track.astype(str)))
    drift = pd.DataFrame({"movie": MARKUP, "frame": [0, 1], "x": [0, 0.1], "y": [0, 0.2]})
    msd = pd.DataFrame({"tau": [1, 2], "msd": [1, 2]})
    page = report.render_report(*frames, summary | {"notes": [MARKUP]}, msd=msd, drift=drift, states=states())
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    (tmp_path / "inspector.html").write_text(INSPECTOR, encoding="utf-8")

    flags = ["--headless", "--no-first-run", "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'user'}"]
    flags += [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [browser, *flags, "--dump-dom", (tmp_path / "inspector.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8").stdout
    seen = json.loads(html.fromstring(shown).findtext(".//pre"))

    assert seen["title"] == f"{MARKUP} · STEP" and seen["scripts"] == 0
    assert seen["images"] == [[True, "data:"]] * 16
    assert seen["overflow"] == 0
    assert all(part in seen["text"] for part in ("µm²/s", "Data quality", "States", f"Track {MARKUP}0", "Methods"))
