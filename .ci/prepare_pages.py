"""Adapt a copy of the notebooks for nbdev-docs, in place: python .ci/prepare_pages.py FOLDER"""

import re
import sys
from pathlib import Path

import nbformat
from signatures import module_entries, reference

TITLE = re.compile(r"(# [^\n]+\n\s*(?:>[^\n]*\n)*)\s*([^\s>-].*)", re.DOTALL)


def alt_text(prose: str, title: str) -> str:
    """For a figure that has none of its own: the paragraph that introduces it, without markup."""
    paragraphs = [part for part in re.sub(r"\$\$.*?\$\$", "", prose, flags=re.DOTALL).split("\n\n") if part.strip()]
    words = re.sub(r"\]\(.*?\)|[\[`*$#>\\\"]", "", paragraphs[-1] if paragraphs else "")
    return " ".join(f"An example on the page {title}. {words}".split())


def prepare(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    first = notebook.cells[0]
    first.source = re.sub(r"\n- skip_exec: true", "", first.source).strip()
    if path.parent.name == "tutorials":
        first.source = re.sub(r"^# (\d+\. )?", f"# {int(path.name[:2])}. ", first.source)
    # Of the first cell, nbdev shows only the title and the quoted line under it.
    if first.cell_type == "markdown" and (parts := TITLE.fullmatch(first.source)):
        first.source = parts[1]
        notebook.cells.insert(1, nbformat.v4.new_markdown_cell(parts[2]))
    title, prose = first.source.splitlines()[0].lstrip("# "), ""
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            prose = cell.source
        elif cell.source.startswith("#| export\n"):
            # nbdev would run the cell to show its signatures, and spell out every alias in them.
            notebook.cells[index] = nbformat.v4.new_markdown_cell("\n".join(module_entries(cell.source)))
        elif cell.cell_type == "code":
            if any("image/png" in output.get("data", {}) for output in cell.outputs) and "fig-alt" not in cell.source:
                cell.source = f'#| fig-alt: "{alt_text(prose, title)}"\n{cell.source}'
            # It runs each example that holds an import, without the examples before it.
            cell.source = f"#| eval: false\n{cell.source}"
    nbformat.write(notebook, path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for path in folder.rglob("*.ipynb"):
        prepare(path)
    with (folder / "docs" / "reference.qmd").open("a", encoding="utf-8") as page:
        page.write(f"\n{reference()}")
