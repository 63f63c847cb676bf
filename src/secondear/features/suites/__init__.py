"""Test suites: a plain pass or fail for each task."""
