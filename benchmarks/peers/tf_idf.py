"""Fits scikit-learn's TF-IDF on one chat log, and scores another in memory. Nothing is stored."""

import json
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

train, test = ([*map(json.loads, Path(name).read_text().splitlines())] for name in sys.argv[1:])
train = [one for one in train if one["metadata"].get("user_annoyed") is not None]
known, new = ([" ".join(turn["content"] for turn in one["messages"]) for one in own] for own in (train, test))
judge = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=4))
judge.fit(known, [one["metadata"]["user_annoyed"] for one in train]).predict_proba(new)
