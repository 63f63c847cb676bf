"""Asking the same question again as the data grows."""


def alpha_at(look: int, alpha: float) -> float:
    """Returns the error rate that look number `look`, counted from 1, may spend.

    The first look keeps `alpha`. Look k gets 1/(k(k-1)) of it, and those shares add up to one. So any number
    of looks pass falsely at most twice as often as the first may.
    """
    if look < 1:
        raise ValueError(f"looks are counted from 1, not {look}")
    if look == 1:
        return alpha
    return alpha / (look * (look - 1))
