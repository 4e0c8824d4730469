"""Runs notebooks, all of them by default, in one process and without nbdev.

nbdev needs a newer fastcore than the oldest fastai allows, so the two cannot share an environment.
"""

import json
import sys
import traceback
from contextlib import chdir
from pathlib import Path

import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

NOTEBOOKS = Path(__file__).resolve().parents[1] / "nbs"


def run(path, shell):
    """Runs the code cells in a clean namespace, and raises the first error. As in nbdev, `skip_exec` opts out."""
    shell.reset()
    cells = json.loads(path.read_bytes())["cells"]
    if "- skip_exec: true" in "".join(cells[0]["source"]):
        return
    with chdir(path.parent), capture_output():
        for cell in cells:
            if cell["cell_type"] == "code":
                shell.run_cell("".join(cell["source"])).raise_error()


def main():
    paths = [Path(name) for name in sys.argv[1:]] or [
        NOTEBOOKS / "index.ipynb",
        *sorted(NOTEBOOKS.glob("[!._]*/*.ipynb")),
    ]
    shell, failed = InteractiveShell.instance(), []
    for path in paths:
        try:
            run(path, shell)
        except Exception:
            failed.append(path)
            print(f"{path} failed:\n{traceback.format_exc()}", flush=True)
        plt.close("all")
    print(f"{len(paths) - len(failed)} of {len(paths)} notebooks ran.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
