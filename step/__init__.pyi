from . import (
    analysis,
    baselines,
    batch,
    core,
    data,
    evaluation,
    experiment,
    models,
    movies,
    populations,
    questions,
    report,
    results,
    tracks,
    training,
)
from .analysis import analyze
from .batch import analyze_files
from .core import InputError
from .movies import find_tracks, link_spots
from .populations import States, compare, fit_states
from .questions import compare_regions, diffusion_map, jump_angles, residence_times
from .results import Result, load_result
from .tracks import Regions, Tracks, read_regions, read_tracks

__all__ = [
    "InputError",
    "Regions",
    "Result",
    "States",
    "Tracks",
    "analysis",
    "analyze",
    "analyze_files",
    "baselines",
    "batch",
    "compare",
    "compare_regions",
    "core",
    "data",
    "diffusion_map",
    "evaluation",
    "experiment",
    "find_tracks",
    "fit_states",
    "link_spots",
    "jump_angles",
    "load_result",
    "models",
    "movies",
    "populations",
    "questions",
    "read_regions",
    "read_tracks",
    "report",
    "residence_times",
    "results",
    "tracks",
    "training",
]
