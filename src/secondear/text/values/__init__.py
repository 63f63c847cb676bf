"""Numbers, codes, dates and names in English and Spanish, comparable however they are written or spoken."""

from secondear.text.values.finding import values_in
from secondear.text.values.pieces import comparable_words, mentions
from secondear.text.values.value import Value, same_value

__all__ = ["Value", "comparable_words", "mentions", "same_value", "values_in"]
