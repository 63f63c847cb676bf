"""Sheets of synthetic ratings for the tests."""

from pathlib import Path

import numpy as np
import polars as pl

import secondear
from benchmarks.panels import sheet


def written(people, judge, name="ratings.csv", **attributes):
    """Each attribute has a value for each item."""
    rows = sheet(np.asarray(people, float), np.asarray(judge, float))
    columns = {key: np.asarray(values)[rows["item"].to_numpy()] for key, values in attributes.items()}
    rows.with_columns(**{key: pl.Series(values) for key, values in columns.items()}).write_csv(name)
    return Path(name)


def validated(people, judge, **options):
    [result] = secondear.validate(written(people, judge), **{"resamples": 1000} | options).results
    return result


def random(seed=0):
    return np.random.default_rng(seed)
