"""The errors that a user can cause, and mend."""


class InputError(Exception):
    """Bad usage or input. The message names the file, the place and the fix."""


class NotFound(InputError):
    """What was named is not there."""


class StoreUnavailable(InputError):
    """The database or the disk is full, locked or out of reach. The same request may work later."""
