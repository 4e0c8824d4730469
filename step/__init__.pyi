from . import (
    analysis,
    baselines,
    batch,
    core,
    data,
    evaluation,
    experiment,
    models,
    populations,
    report,
    results,
    tracks,
    training,
)
from .analysis import analyze
from .batch import analyze_files
from .core import InputError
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
    "fit_states",
    "load_result",
    "models",
    "populations",
    "read_tracks",
    "report",
    "results",
    "tracks",
    "training",
]
