"""The cheapest judge that is trusted, among several."""
