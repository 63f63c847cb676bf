from .names import normal_name as normal_name
from .options import TableOptions as TableOptions
from .reader import read_table as read_table
from .table import Table as Table
from .text import decode_text as decode_text
