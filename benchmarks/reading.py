"""Reading: the counts of public files, and with --speed the time and memory that large inputs take."""

import argparse
import json
import sys
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import step
from step.core import write_table

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


def manifests():
    for folder in (REFERENCE / "tracks", REFERENCE / "more_tracks"):
        yield from ((folder, entry) for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")))


def public_files():
    print("| File | Tracks | Points | Units | Tracks, points and sum of x agree |\n|---|---|---|---|---|")
    for folder, entry in manifests():
        try:
            tracks = step.read_tracks(folder / entry["file"])
        except step.InputError:
            print(f"| {entry['file']} | | | | refused |")
            continue
        lineages = tracks.table.get("source_track", tracks.table["track"]).nunique()
        scale = 1e-3 if entry["length_unit"] == "nm" and tracks.units.length == "µm" else 1
        found = lineages, tracks.n_points, tracks.positions[:, 0].sum() / scale
        agree = np.allclose(found, (entry["n_tracks"], entry["n_points"], entry["sum_x"]), rtol=1e-9, atol=0)
        print(f"| {entry['file']} | {lineages} | {tracks.n_points} | {tracks.units.diffusion} | {agree} |")


def write_csv(path, rows, order):
    """Tracks of ten points over 10,000 frames, with four decimals, which is the least work for pandas."""
    rng = np.random.default_rng(0)
    track = np.arange(rows) // 10
    table = pd.DataFrame({"track": track, "frame": track * 10_000 // track[-1] + np.arange(rows) % 10})
    table[["x", "y"]] = rng.uniform(0, 512, (rows, 2)).round(4)
    if order != "by track":
        table = table.take(rng.permutation(rows) if order == "shuffled" else np.argsort(table["frame"], kind="stable"))
    write_table(table, path)


def write_xml(path, size):
    """A TrackMate model of about `size` bytes, with 16 more features for each spot."""
    features = " ".join(f'FEATURE_NUMBER_{i}="{i + 1 / 3}"' for i in range(16))
    spot = '<Spot ID="{0}" name="ID{0}" FRAME="{1}" POSITION_X="{2}" POSITION_Y="{2}" POSITION_Z="0.0" {3} />\n'
    edge = '<Edge SPOT_SOURCE_ID="{}" SPOT_TARGET_ID="{}" LINK_COST="0.123456789" SPEED="0.123456789" />\n'
    tracks = range(size // (10 * (len(spot) + len(features) + len(edge))))
    with path.open("w", encoding="utf-8") as file:
        file.write('<TrackMate><Model spatialunits="micron" timeunits="s"><AllSpots>\n')
        file.writelines(spot.format(i, i % 10, i / 7, features) for i in range(10 * len(tracks)))
        file.write("</AllSpots><AllTracks>\n")
        for track in tracks:
            edges = "".join(edge.format(i, i + 1) for i in range(10 * track, 10 * track + 9))
            file.write(f'<Track TRACK_ID="{track}">{edges}</Track>\n')
        file.write("</AllTracks><FilteredTracks>\n")
        file.writelines(f'<TrackID TRACK_ID="{track}" />\n' for track in tracks)
        file.write("</FilteredTracks></Model></TrackMate>\n")


def peak_megabytes():
    if sys.platform == "win32":
        return np.nan
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(path, with_pandas):
    """CPU seconds, the process's peak MB, the part of that taken by imports, and the table's MB."""
    import step.tracks.readers.formats

    read = pd.read_csv if with_pandas else lambda path: step.read_tracks(path).table
    before, start = peak_megabytes(), time.process_time()
    table = read(path)
    return time.process_time() - start, peak_megabytes(), before, table.memory_usage().sum() / 1e6


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def large_inputs(quick):
    rows, xml_size = (10**5, 5 * 10**6) if quick else (10**7, 500 * 10**6)
    print("| Input | CPU time | Over `pandas.read_csv` | Peak memory | Over the table's size |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "tracks.csv"
        for order in ("by track", "by frame", "shuffled"):
            in_new_process(write_csv, path, rows, order)
            baseline, _, _, size = in_new_process(measure, path, True)
            seconds, peak, before, _ = in_new_process(measure, path, False)
            figures = f"{seconds:.2f} s | {seconds / baseline:.2f}× | {peak:.0f} MB | {(peak - before) / size:.1f}×"
            print(f"| CSV, {rows:,} rows {order} | {figures} |")
        write_xml(path, xml_size)
        seconds, peak, _, _ = in_new_process(measure, path, False)
        print(f"| TrackMate XML, {path.stat().st_size / 1e6:.0f} MB | {seconds:.2f} s | | {peak:.0f} MB | |")
    for shape in ((1, 20, 2), (2000, 200, 2)):
        array = np.random.default_rng(0).normal(size=shape)
        for name, source in (("Array", array), ("DataFrame", step.read_tracks(array).table.drop(columns="movie"))):
            runs = timeit.repeat(lambda s=source: step.read_tracks(s), timer=time.process_time, number=5, repeat=5)
            print(f"| {name}, {shape[0] * shape[1]:,} points | {min(runs) / 5 * 1e3:.2f} ms | | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="inputs a hundred times smaller")
    parser.add_argument("--speed", action="store_true", help="time and memory, instead of the public files")
    options = parser.parse_args()
    if options.speed:
        large_inputs(options.quick)
    elif REFERENCE.is_dir():
        public_files()
    else:
        print("Skipped: the reference data is not beside this checkout.")


if __name__ == "__main__":
    main()
