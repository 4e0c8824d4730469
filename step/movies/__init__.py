"""From a raw movie to tracks: reading frames, finding spots and linking them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
