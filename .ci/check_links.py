"""Check every link, anchor and image within a built site: python .ci/check_links.py FOLDER"""

import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lxml import html


def broken_links(site: Path) -> list[str]:
    """A line for each reference to something that the site lacks, and each figure without alt text.

    Other sites are not contacted.
    """
    site = site.resolve()
    pages = {path: html.fromstring(path.read_bytes()) for path in site.rglob("*.html")}
    anchors = {path: {"", *page.xpath("//@id")} for path, page in pages.items()}
    problems = [] if pages else [f"{site} has no pages"]
    for path, page in pages.items():
        for image in page.xpath("//main//img[not(normalize-space(@alt))]/@src"):
            problems.append(f"{path.relative_to(site).as_posix()}: {image} has no alt text")
        for link in sorted(set(page.xpath("//@href | //@src"))):
            url = urlsplit(link)
            if url.scheme or url.netloc:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if target.is_dir():
                target /= "index.html"
            # A link from the root counts as broken, since the site may be served from a subfolder.
            found = target.is_file() and target.is_relative_to(site)
            if not found or (target in anchors and unquote(url.fragment) not in anchors[target]):
                problems.append(f"{path.relative_to(site).as_posix()}: {link}")
    return problems


if __name__ == "__main__":
    if problems := broken_links(Path(sys.argv[1])):
        sys.exit("\n".join(["Broken links:", *problems]))
    print("No link is broken.")
