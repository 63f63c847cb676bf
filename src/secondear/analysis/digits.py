"""Numbers in sentences, where the unit is not known."""


def three_digits(value: float, sign: str = "") -> str:
    """Thousands are written out, and not as 1.2e+03. `sign` is "+" to show it always."""
    return f"{value:{sign}z,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:{sign}z.3g}"
