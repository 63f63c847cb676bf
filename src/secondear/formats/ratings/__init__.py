"""Sheets of ratings, long or wide, and the exports of labelling and survey tools."""

from .columns import SheetHints
from .reader import is_ratings_sheet, read_ratings

__all__ = ["SheetHints", "is_ratings_sheet", "read_ratings"]
