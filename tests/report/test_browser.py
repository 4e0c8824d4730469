"""The pages in real Chromium, in frames as wide as a phone and as a laptop."""

import json
import os
import shutil
import subprocess
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lxml import etree, html

from step import report
from tests.report.conftest import UNITS, states_of, tables_of
from tests.report.examples import example_points

MARKUP = '</script><img src=x><!--"&{{7}}細胞'
WIDTHS, PAGES = (390, 1280), ("report", "comparison", "overview", "states")


@pytest.fixture(scope="module")
def tables():
    points = example_points(12).assign(movie=MARKUP, track=lambda rows: MARKUP + rows.track.astype(str))
    return tables_of(
        points.assign(x=points.x + 1e5 + 20 * (points.index // 60 % 4), y=points.y + 20 * (points.index // 240))
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory, tables, unavailable):
    """What `reader.js` finds on each page, from one run of the browser."""
    browser = shutil.which("google-chrome") or shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        unavailable("Chromium is not on the PATH")
    folder, fit = tmp_path_factory.mktemp("pages"), states_of((MARKUP, "a_condition_with_a_very_long_name" * 2))
    movies = pd.DataFrame({"movie": [MARKUP, "cell_" * 20], "folder": "a", "error": "", "warnings": ["", "equal axes"]})
    camera = {
        name + end: 0.00123 * size
        for name in ("error_x", "error_y", "exposure")
        for end, size in (("", 2), ("_low", 1), ("_high", 3))
    }
    drift = pd.DataFrame({"movie": MARKUP, "frame": [0, 1], "x": [0, 0.1], "y": [0, 0.2]})
    pages = {
        "report": report.render_report(*tables[:3], tables[3] | {"notes": [MARKUP]}, drift=drift, states=fit),
        "comparison": report.render_comparison(fit),
        "overview": report.render_overview(
            movies.assign(n_tracks=12_345, D=0.123, dt=0.00748, **camera), {"units": UNITS}
        ),
        "states": report.render_states(fit),
    }
    pages["lone"] = report.render_report(*tables_of(example_points(3, 1, dim=1).assign(D=np.nan), "brownian"))
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    frames = [
        f'<iframe id="{name} {width}" src="{name}.html" width="{width}"></iframe>' for name in pages for width in WIDTHS
    ]
    frames.append('<iframe id="no scripts" src="report.html" width="390" sandbox="allow-same-origin"></iframe>')
    script = Path(__file__).with_name("reader.js").read_text(encoding="utf-8")
    (folder / "all.html").write_text(
        f'<meta charset="utf-8">{"".join(frames)}<pre></pre><script>{script}</script>', "utf-8"
    )

    flags = ["--headless", "--no-first-run", "--allow-file-access-from-files", f"--user-data-dir={folder / 'user'}"]
    flags += [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
    flags += ["--hide-scrollbars", "--disable-features=IsolateSandboxedIframes"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [browser, *flags, "--dump-dom", (folder / "all.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=300, encoding="utf-8").stdout
    return json.loads(html.fromstring(shown).findtext(".//pre"))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", PAGES)
def test_nothing_is_off_screen_or_too_small_to_read(seen, name, width):
    page = seen[f"{name} {width}"]
    assert page["overflow"] == 0 and page["brokenNumbers"] == []
    for image in page["images"]:
        drawing = etree.fromstring(b64decode(image["source"].split(",")[1]))
        smallest_font = 8.3  # pt, matplotlib's "small"
        assert image["loaded"] and smallest_font * image["width"] / float(drawing.get("viewBox").split()[2]) > 8.5


def test_any_track_can_be_reached(seen, tables):
    points, _, tracks, _ = tables
    for width in WIDTHS:
        found = seen[f"report {width}"]["explorer"]
        titles = [f"Track {name} of {MARKUP}" for name in tracks.track]
        assert found["fromList"] == found["fromField"] == titles
        assert found["byD"] == tracks.sort_values("D").track.tolist() and found["byDDown"] == found["byD"][::-1]
        assert found["searched"] == [f"{MARKUP}11"]
        last = points[points.track == f"{MARKUP}11"]
        assert f"{last.D.iloc[0]:.3g} ({last.D_low.iloc[0]:.3g} to" in found["segments"]
        assert found["courses"] == ["D (µm²/s) over time", "α over time", "motion over time"]
    assert not any(page["hasNaN"] for page in seen.values()) and seen["lone 390"]["explorer"]["fromList"]


def test_users_text_stays_text(seen):
    page = seen["report 1280"]
    assert page["title"] == f"{MARKUP} · STEP" and page["scripts"] == 2
    assert all(image["source"].startswith("data:") for each in seen.values() for image in each["images"])


def test_the_report_reads_without_scripts(seen):
    page = seen["no scripts"]
    assert page["explorer"] is None and len(page["images"]) == len(seen["report 390"]["images"]) == 18
    assert all(part in page["text"] for part in ("µm²/s", "Data quality", "States", f"Track {MARKUP}0", "Methods"))
