"""A language model as a judge: what it is shown, and how its answer is read."""
