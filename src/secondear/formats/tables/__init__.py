"""The one reader of tables. A file gives the clean file's result, or a message that names the fix."""

from .names import normal_name
from .options import TableOptions
from .reader import read_table
from .table import Table
from .text import decode_text

__all__ = ["Table", "TableOptions", "decode_text", "normal_name", "read_table"]
