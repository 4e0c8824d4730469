from .batch import Batch as Batch
from .batch import analyze_files as analyze_files
