"""The one reader of tables. A file gives the clean file's result, or a message that names the fix.

The names in `__init__.pyi` load on first use, so that a command that reads no table need not import polars.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
