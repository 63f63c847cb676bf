"""Voice platforms: one file for each, with its exports, its webhook and its API. `registry` lists them."""
