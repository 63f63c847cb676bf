"""Text as a model or an agent wrote it."""


def storable(text: str) -> str:
    """Removes lone surrogates and NULs, which JSON can carry and a database cannot."""
    return text.encode(errors="replace").decode().replace("\0", "")


def outer_braces(text: str) -> str:
    """The JSON object in a reply, less any code fence or sentence around it."""
    return text[text.find("{") : text.rfind("}") + 1]
