"""How a result names the page that shows it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class View:
    """The template lies in the feature's `templates` folder, and sees the module as `views`.

    Without a template, the module's `build_page` makes the page.
    """

    feature: str
    template: str | None = None
    module: str = "views"
