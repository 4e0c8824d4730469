"""What a user waits for once, after installing."""

import os
import subprocess
import sys

COUNT = """
import numpy as np
from numba.core import event
import step

walks = np.random.default_rng(0).normal(size=(30, 40, 2)).cumsum(axis=1)
with event.install_recorder("numba:compile") as recorder:
    for model in ("general", "brownian", "anomalous"):
        for tracks in (walks, walks[:1, :, :1]):
            step.analyze(tracks, model=model, progress=False).msd()
for _, compiled in recorder.buffer:
    if compiled.is_start:
        function = compiled.data["dispatcher"].py_func
        print(f"{function.__module__}.{function.__name__}")
"""


def test_an_analysis_compiles_each_loop_once_and_little_of_numpy(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", COUNT], env=environment, capture_output=True, text=True, check=True)
    compiled = run.stdout.split()
    ours = [name for name in compiled if name.startswith("step.")]
    assert ours and len(ours) == len(set(ours))
    assert len(compiled) < 40  # one sort or one assignment to a slice, inside a loop, brings in dozens
