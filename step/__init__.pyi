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
from .results import Result, load_result
from .tracks import Tracks, read_tracks

__all__ = [
    "InputError",
    "Result",
    "States",
    "Tracks",
    "analysis",
    "analyze",
    "analyze_files",
    "baselines",
    "batch",
    "compare",
    "core",
    "data",
    "evaluation",
    "experiment",
    "find_tracks",
    "fit_states",
    "link_spots",
    "load_result",
    "models",
    "movies",
    "populations",
    "read_tracks",
    "report",
    "results",
    "tracks",
    "training",
]
