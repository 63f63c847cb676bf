"""A folder for each feature, with its public functions, its analysis, its views and its templates."""
