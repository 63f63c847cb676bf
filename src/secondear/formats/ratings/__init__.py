"""Sheets of ratings, long or wide."""

from .columns import SheetHints, is_ratings_sheet
from .reader import read_ratings

__all__ = ["SheetHints", "is_ratings_sheet", "read_ratings"]
