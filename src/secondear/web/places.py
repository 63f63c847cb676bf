"""The app's five places and their pages. A new page is one line here."""

# A place opens on its first page. A page also stands for every address under its own.
PLACES = {
    "Overview": {
        "/": "Overview",
        "/monitor": "Monitor",
        "/problems": "Problems",
        "/cohorts": "Cohorts",
        "/report": "Report",
    },
    "Conversations": {
        "/conversations": "All conversations",
        "/review": "Review",
        "/upload": "Add conversations",
    },
    "Judges": {
        "/judges": "Judges",
        "/judges/rules": "Rules",
        "/rounds": "Rounds",
        "/validation": "Validation",
        "/estimate": "Averages",
        "/sensitivity": "Planted defects",
        "/audit": "Audit",
    },
    "Releases": {
        "/gates": "Gates",
        "/suites": "Suite runs",
        "/challenges": "Challenges",
    },
    "Settings": {
        "/jobs": "Jobs",
        "/access": "Access",
        "/forget": "Forget a customer",
    },
}
# A viewer may GET every address but these and those under them.
ADMIN_ONLY = (
    "/access",
    "/upload",
    "/forget",
)


def is_under(path: str, page: str) -> bool:
    return path == page or path.startswith(f"{page}/")


def is_admin_only(path: str) -> bool:
    return any(is_under(path, page) for page in ADMIN_ONLY)


def places_for(may_edit: bool) -> dict[str, dict[str, str]]:
    """Returns the places with only the pages that this person may open."""
    places = {
        place: {path: name for path, name in pages.items() if may_edit or not is_admin_only(path)}
        for place, pages in PLACES.items()
    }
    return {place: pages for place, pages in places.items() if pages}


def locate(path: str) -> tuple[str | None, str | None]:
    """Returns the place and the page that an address belongs to."""
    matches = [(place, page) for place, pages in PLACES.items() for page in pages if is_under(path, page)]
    return max(matches, key=lambda match: len(match[1])) if matches else (None, None)
