"""Evaluate voice and chat agents, and learn when the automatic judge can be trusted.

The public API is listed in `__init__.pyi`. Its names load on first use, which keeps `--help` instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
