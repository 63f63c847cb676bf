"""The words that values are spoken with, in lower case and without accents."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _numbered(words: str, first: int = 1, step: int = 1) -> dict[str, int]:
    """Numbers the words in order. Those joined by a slash share a number."""
    return {word: first + step * n for n, group in enumerate(words.split()) for word in group.split("/")}


SYMBOLS = word_set("$ € £ usd eur gbp mxn")
CURRENCIES = word_set(
    "dollar dollars buck bucks euro euros pound pounds quid dolar dolares peso pesos libra libras soles"
)
CENTS = word_set("cent cents pence centavo centavos centimo centimos")
FILLERS = word_set("uh um uhm umm er erm ah eh ehm em hmm hm mmm")
NOON = {"noon": "pm", "midday": "pm", "mediodia": "pm", "midnight": "am", "medianoche": "am"}
RADIO_ALPHABET = word_set(
    "alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike november "
    "oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu"
)
# Capitals that are ordinary words, and no code.
ABBREVIATIONS = word_set(
    "ok okay id am pm tv pin zip sms usa us uk dob asap faq atm url pdf ai ivr vip eta ssn cvv iban dni nif "
    "iva usd eur gbp mxn est pst cst mst edt pdt cdt utc gmt not yes no and the all now only please stop note"
)
# They are never a name, nor a part of an address.
FUNCTION_WORDS = word_set(
    "a an the and or but is it it's its was are be i i'm i'd i'll i've me my you your us we our he she they "
    "them his her their this that that's to of on in at for from with as if so not no yes please thanks "
    "thank wrong right correct incorrect spelled spelt also just still actually again here there calling "
    "speaking what how can could would will do email mail address online available found sorry last first "
    "el la los las un una y o e es de del en con por para que mi su tu si se correo gracias"
)


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    code: str
    common: frozenset[str]
    numbers: Mapping[str, int]  # those that are added up
    scales: Mapping[str, int]  # those that multiply
    ordinals: Mapping[str, int]
    months: Mapping[str, int]
    repeaters: Mapping[str, int]  # "double five"
    letter_names: Mapping[str, str]
    also_words: frozenset[str]  # letters, and names of letters, that are ordinary words too

    @cached_property
    def openers(self) -> frozenset[str]:
        """The words that a value may start with, apart from numerals and letters."""
        tables = (self.numbers, self.scales, self.ordinals, self.months, self.repeaters, self.letter_names)
        others = (SYMBOLS, NOON, RADIO_ALPHABET, ("half", "quarter", "+"))
        return frozenset(word for table in (*tables, *others) for word in table)


def _language_file(code: str) -> tuple[frozenset[str], dict[str, int]]:
    """The common words and the numbers under 100, from the table that masking reads too."""
    table = tomllib.loads((files("secondear.text") / "languages" / f"{code}.toml").read_text("utf-8"))
    numbers = {word: int(d) for word, d in table["digits"].items() if d.isdecimal() and d != "00"}
    return word_set(table.get("common_words", "")), numbers


@cache
def english() -> Vocabulary:
    common, numbers = _language_file("en")
    ordinals = _numbered(
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
        "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
    )
    return Vocabulary(
        code="en",
        common=common | word_set("i at my is it the"),
        numbers=numbers | {"nought": 0, "niner": 9},
        scales={"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9},
        ordinals=ordinals | {"thirtieth": 30},
        months=_numbered(
            "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug "
            "september/sep/sept october/oct november/nov december/dec"
        ),
        repeaters={"double": 2, "triple": 3, "treble": 3},
        letter_names={"zed": "Z", "zee": "Z"},
        also_words=word_set("a i"),
    )


@cache
def spanish() -> Vocabulary:
    common, numbers = _language_file("es")
    hundreds = _numbered(
        "cien/ciento doscientos/doscientas trescientos/trescientas cuatrocientos/cuatrocientas "
        "quinientos/quinientas seiscientos/seiscientas setecientos/setecientas ochocientos/ochocientas "
        "novecientos/novecientas",
        first=100,
        step=100,
    )
    names = "be ce de efe ge hache jota ka ele eme ene pe cu erre ese te uve equis ye zeta"
    return Vocabulary(
        code="es",
        common=common | word_set("de el la las es mi y arroba punto"),
        numbers=numbers | hundreds | {"un": 1, "una": 1, "veintiun": 21, "veintiuna": 21},
        scales={"mil": 1000, "millon": 10**6, "millones": 10**6},
        ordinals={"primero": 1},
        months=_numbered(
            "enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre noviembre "
            "diciembre"
        ),
        repeaters={"doble": 2, "triple": 3},
        letter_names=dict(zip(names.split(), "BCDFGHJKLMNPQRSTVXYZ", strict=True)),
        also_words=word_set("a e o u y de ese te"),
    )


@cache
def _telling_words() -> tuple[frozenset[str], frozenset[str]]:
    in_english = english().common | english().openers
    in_spanish = spanish().common | spanish().openers | word_set("dolares pesos")
    return in_english - in_spanish, in_spanish - in_english - {"once"}


def vocabulary_for(language: str | None, words: Sequence[str]) -> Vocabulary:
    """The stated language's, or else that which more of the words belong to."""
    if language:
        return spanish() if language.lower().startswith(("es", "spa", "castell")) else english()
    in_english, in_spanish = _telling_words()
    if in_spanish.isdisjoint(words):
        return english()
    is_spanish = len(in_spanish.intersection(words)) > len(in_english.intersection(words))
    return spanish() if is_spanish else english()
