from .pipeline import analyze as analyze
from .pipeline import run_network as run_network
