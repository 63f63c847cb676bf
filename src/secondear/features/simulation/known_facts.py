"""Which of the facts that a caller knows the agent is asking for, and what the caller calls them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from secondear.features.simulation.caller_language import CallerLanguage
from secondear.records.caller_phrases import FactWording
from secondear.records.language import Language
from secondear.text.patterns import Place, compiled
from secondear.text.words import plain, words_of


def spoken_name(key: str, language: CallerLanguage) -> str:
    wording = _wording(key, language)
    if not wording:
        return _spaced(key)
    return next((name for name in wording.names if plain(name) == plain(_spaced(key))), wording.names[0])


def is_named(request: str, key: str) -> bool:
    """Whether the request uses the key's own words."""
    return any(_places_of(_spaced(key), _comparable(request)))


def named_in(request: str, keys: Iterable[str], language: CallerLanguage) -> list[str]:
    """Returns the keys that the request asks for, by any wording that the language file has for them.

    The longest wording wins, so "date of birth" does not also ask for "date".
    """
    text = _comparable(request)
    places = {key: list(_places(key, text, language)) for key in keys}
    all_places = list(chain.from_iterable(places.values()))

    def stands_alone(place: Place) -> bool:
        return not any(_is_inside(place, other) for other in all_places)

    return [key for key in places if any(map(stands_alone, places[key]))]


def described_in(request: str, keys: Iterable[str], language: CallerLanguage) -> list[str]:
    """Returns the keys whose words or their synonyms are all there, as in "the number on your policy"."""
    asked = _meanings(request, language.file)
    return [key for key in keys if (wanted := _meanings(_spaced(key), language.file)) and wanted <= asked]


def has_words(text: str, words: str) -> bool:
    return any(_places_of(words, _comparable(text), ending=""))


def _places(key: str, text: str, language: CallerLanguage) -> Iterator[Place]:
    wording = _wording(key, language)
    for name in (_spaced(key), *(wording.names if wording else ())):
        yield from _places_of(name, text)
    if wording and wording.asked:
        yield from (match.span() for match in compiled(wording.asked).finditer(text))


def _places_of(words: str, text: str, ending: str = "s?") -> Iterator[Place]:
    """Matches whole words, so "pin" is not in "shipping". Scripts without spaces can match anywhere."""
    pattern = rf"(?<![a-z0-9]){re.escape(_comparable(words))}{ending}(?![a-z0-9])"
    return (match.span() for match in re.finditer(pattern, text))


def _is_inside(place: Place, other: Place) -> bool:
    return place != other and other[0] <= place[0] and place[1] <= other[1]


def _wording(key: str, language: CallerLanguage) -> FactWording | None:
    name = plain(_spaced(key))
    return next(
        (fact for fact in language.phrases.facts if name in map(plain, (*fact.names, *fact.keys))), None
    )


def _meanings(text: str, file: Language) -> set[str]:
    firsts = {word: group.split()[0] for group in file.synonyms for word in group.split()}
    fillers = set(file.filler_words.split())
    return {firsts.get(word, word) for word in words_of(plain(text)) if word not in fillers}


def _spaced(key: str) -> str:
    """Turns date_of_birth and dateOfBirth into words."""
    words = re.sub(r"(?<=[a-z])[A-Z]+", lambda capitals: f" {capitals[0].lower()}", key)
    return re.sub(r"[_-]+", " ", words)


def _comparable(text: str) -> str:
    return re.sub(r"[_-]+", " ", plain(text))
