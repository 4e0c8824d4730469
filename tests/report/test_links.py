import runpy
from pathlib import Path

broken_links = runpy.run_path(str(Path(__file__).parents[2] / ".ci" / "check_links.py"))["broken_links"]


def test_the_link_check_of_the_docs(tmp_path):
    assert broken_links(tmp_path)
    good = ["a%20b/", "a%20b/index.html#here", "#", "https://example.org/page"]
    bad = ["#gone", "../outside.html", "/index.html", "a%20b/index.html#gone", "page.qmd"]
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b" / "index.html").write_text('<h1 id="here">Title</h1>', encoding="utf-8")
    (tmp_path / "index.html").write_text("".join(f'<a href="{link}">x</a>' for link in good + bad), encoding="utf-8")
    assert broken_links(tmp_path) == [f"index.html: {link}" for link in bad]
    (tmp_path / "index.html").write_text('<main><img src="index.html" alt=" "></main>', encoding="utf-8")
    assert broken_links(tmp_path) == ["index.html: index.html has no alt text"]
