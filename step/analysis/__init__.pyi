from .pipeline import analyze as analyze
