import operator
import os
import shutil
import socket
from importlib.resources import files

import dask
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import KilledWorker
from threadpoolctl import threadpool_limits

import step
from step.batch.cluster import open_client, run_all
from step.batch.jobs import Recipe
from step.cli import main

OPTIONS = {"dt": 0.1, "html": False, "progress": False}


def write_movie(path, seed, **names):
    path.parent.mkdir(exist_ok=True)
    table = step.read_tracks(np.random.default_rng(seed).normal(size=(5, 20, 2)).cumsum(1)).table
    table.drop(columns="movie").rename(columns=names).to_csv(path, index=False)


@pytest.fixture
def data(tmp_path):
    for seed, name in enumerate("abc"):
        write_movie(tmp_path / "data" / f"{name}.csv", seed)
    return tmp_path / "data"


@pytest.fixture(scope="module")
def client():
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}), open_client(2) as client:
        yield client


def statuses(source, out, **options):
    return step.analyze_files(source, out, **OPTIONS | options).movies.status.tolist()


def test_a_rerun_repeats_only_what_changed(data, tmp_path):
    out = tmp_path / "out"
    assert statuses(data, out) == ["analysed"] * 3
    assert statuses(shutil.copytree(data, tmp_path / "copy"), out) == ["skipped"] * 3
    write_movie(data / "a.csv", seed=9)
    (out / "c" / "points.csv").unlink()
    assert statuses(data, out) == ["analysed", "skipped", "analysed"]
    assert statuses(data / "a.csv", out, select={"frames": (0, 10)}) == ["analysed"]
    assert len(step.load_result(out / "a").points) == 50


def test_the_output_can_go_beside_the_input(data):
    assert [statuses(data, data) for _ in range(2)] == [["analysed"] * 3, ["skipped"] * 3]


def test_bad_files_are_listed_and_stop_nothing(data, tmp_path):
    (data / "b.csv").write_text("", encoding="utf-8")
    batch = step.analyze_files(data, tmp_path / "out", **OPTIONS)
    assert [folder.name for folder in batch.folders] == ["a", "c"] and not (tmp_path / "out" / "b").exists()
    assert "b.csv" in batch.failures["b"] and "1 failed" in str(batch)
    overview = pd.read_csv(tmp_path / "out" / "overview.csv")
    assert overview.n_points.sum() == 200 and overview.error.notna().tolist() == [False, True, False]
    assert overview.D[0] == pytest.approx(step.load_result(batch.folders[0]).points.D.median())


def test_nothing_is_written_if_every_file_fails(data, tmp_path):
    with pytest.raises(step.InputError, match="dt must be"):
        statuses(data, tmp_path / "out", dt=-1)
    assert not (tmp_path / "out").exists()


def test_names_never_collide_and_units_are_never_mixed(data, tmp_path):
    write_movie(tmp_path / "more" / "a.csv", 5, x="x [µm]", y="y [µm]")
    batch = step.analyze_files([data, tmp_path / "more"], tmp_path / "out", **OPTIONS)
    assert batch.movies.movie.tolist() == ["data_a", "b", "c", "more_a"]
    assert batch.movies.D.notna().tolist() == [True, True, True, False] and "more_a: Its units" in str(batch)
    assert step.load_result(batch.folders[-1]).units.length == "µm"


def test_the_number_of_threads_does_not_change_the_camera():
    cameras = []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            cameras.append(Recipe().analyze(files("step.cli") / "demo.csv.gz").camera)
    assert cameras[0].equals(cameras[1])


def test_a_scheduler_that_does_not_answer(data, tmp_path):
    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        run = CliRunner().invoke(main, ["analyze", str(data), "--scheduler", address, "--out", str(tmp_path / "out")])
    assert run.exit_code == 1 and "Cannot reach the Dask scheduler" in run.output


def test_a_worker_that_dask_gives_up_on_is_replaced():
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "10ms"}), open_client(1) as client:
        [nanny] = client.cluster.workers.values()
        first = nanny.pid
        client.sync(nanny.close)
        assert client.submit(os.getpid).result(timeout=120) != first


def test_a_job_that_kills_its_workers_takes_no_other_with_it(client):
    outcomes = dict(run_all(operator.call, [(os._exit, 1), *((pow, 2, n) for n in range(1, 6))], client))
    assert isinstance(outcomes.pop(0), KilledWorker) and outcomes == {n: 2**n for n in range(1, 6)}


def test_workers_give_the_same_files_even_if_one_dies(client, data, tmp_path):
    client.wait_for_workers(2, timeout=120)
    marker = tmp_path / "died"

    def die_in_the_first_write():
        from step.results import folders

        def checksum(path, original=folders.checksum):
            if path.parent.suffix == ".partial" and not marker.exists():
                marker.touch()
                os._exit(1)
            return original(path)

        folders.checksum = checksum

    client.run(die_in_the_first_write)
    there = step.analyze_files(data, tmp_path / "there", client=client, **OPTIONS)
    here = step.analyze_files(data, tmp_path / "here", **OPTIONS)
    assert marker.exists() and there.movies.equals(here.movies)
    for name in "abc":
        assert (there.folder / name / "points.csv").read_bytes() == (here.folder / name / "points.csv").read_bytes()
    assert {path.name for path in there.folder.iterdir()} == {path.name for path in here.folder.iterdir()}


def test_the_command_line_uses_a_running_cluster(client, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, so relative paths must not reach them
    for source, written in (("data", "many/b"), ("data/a.csv", "one")):
        flags = ["--scheduler", client.scheduler.address, "--no-report", "--out", written.split("/")[0]]
        run = CliRunner().invoke(main, ["analyze", source, *flags])
        assert run.exit_code == 0, run.output
        assert len(step.load_result(tmp_path / written).points) == 100
