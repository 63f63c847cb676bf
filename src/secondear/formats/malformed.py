"""Records that lack the shape of their format. Readers index them freely, and the errors are caught."""

from secondear.records.errors import InputError

MALFORMED = (KeyError, TypeError, AttributeError, IndexError, ValueError, OverflowError, RecursionError)


def malformed(place: str, form: str, error: Exception) -> InputError:
    return InputError(
        f"{place}: it is not as expected of {form} ({type(error).__name__}: {str(error)[:80]}); "
        "export it again"
    )
