"""How a tracked molecule moves at every point, and what the population does."""

import lazy_loader

from .core.caches import ensure_numba_cache as _ensure_numba_cache

_ensure_numba_cache(__path__[0])
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
