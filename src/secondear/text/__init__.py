"""Words: patterns, languages and masking."""
