"""Values are found, and compared, however they are written."""

import random

import pytest

from secondear.text.values import comparable_words, mentions, same_value, values_in

FORMS = [
    ("it is four hundred and twelve", "number", "412"),
    ("two point five", "number", "2.5"),
    ("1,250,000", "number", "1250000"),
    ("mil doscientos treinta y cuatro", "number", "1234"),
    ("double five, two one three, double seven nine oh", "phone", "552137790"),
    ("one eight hundred five five five one two one two", "phone", "18005551212"),
    ("call (555) 213-7790.", "phone", "5552137790"),
    ("555.213.7790", "phone", "5552137790"),
    ("seis doce, treinta y cuatro, cincuenta y seis, setenta y ocho", "phone", "612345678"),
    ("my order is 48213377", "code", "48213377"),
    ("it's M Z three zero G I", "code", "MZ30GI"),
    ("M as in Mike, Z for Zulu, thirty, G, I", "code", "MZ30GI"),
    ("m z thirty g i", "code", "MZ30GI"),
    ("B as in boy, seven, D for David, A as in apple", "code", "B7DA"),
    ("alpha bravo one two", "code", "AB12"),
    ("seven A M H T S", "code", "7AMHTS"),
    ("be de Barcelona, jota, cuatro, equis", "code", "BJ4X"),
    ("seat twenty one A please", "code", "21A"),
    ("May first, nineteen eighty", "date", "1980-05-01"),
    ("the twenty-third of June", "date", "-06-23"),
    ("5/1/2026", "date", "2026-05-01"),
    ("es el 5/1/2026", "date", "2026-01-05"),
    ("primero de mayo de dos mil veintiséis", "date", "2026-05-01"),
    ("quarter to twelve in the morning", "time", "11:45 am"),
    ("eight oh five p m", "time", "8:05 pm"),
    ("a las tres y media de la tarde", "time", "3:30 pm"),
    ("a la una menos cuarto", "time", "12:45"),
    ("twelve dollars and five cents", "amount", "12.05"),
    ("son 1.234,50 €", "amount", "1234.5"),
    ("doce euros con cincuenta", "amount", "12.5"),
    ("it is jo dot lee eighty two at gmail dot com", "email", "jo.lee82@gmail.com"),
    ("write to Jo_Lee+a@mail.example.org.", "email", "jo_lee+a@mail.example.org"),
    ("es ana guion bajo ruiz arroba correo punto es", "email", "ana_ruiz@correo.es"),
    ("My last name is O'Neil, thanks", "name", "oneil"),
    ("my name is G A R C I A", "name", "garcia"),
    ("Me llamo José de la Cruz", "name", "jose de la cruz"),
]


@pytest.mark.parametrize(("text", "kind", "canonical"), FORMS)
def test_a_form_is_read(text, kind, canonical):
    assert [(value.kind, value.canonical) for value in values_in(text)] == [(kind, canonical)]


@pytest.mark.parametrize(
    "text",
    [
        "Oh, one moment, I may take the later one.",
        "My card is [card_number] and my name is [masked].",
        "Once I get a hotel, it's OK. Visit us at example.com first.",
        "Quiero una cita y un café, o ese té de ayer.",
    ],
)
def test_ordinary_words_are_no_values(text):
    assert values_in(text) == []


@pytest.mark.parametrize(
    ("a", "b", "is_same"),
    [
        ("2026-05-01", "May first", True),
        ("2026-05-01", "May first 2025", False),
        ("15:30", "half past three pm", True),
        ("15:30", "half past three am", False),
        ("8:55 am", "eight fifty five", True),
        ("$412", "412.00", True),
        ("$12.50", "twelve fifty", True),
        ("$12.50", "1250", False),
        ("4.30", "four thirty", True),
        ("4.13", "four thirty", False),
        ("$4", "4 pm", False),
        ("+1 555 213 7790", "five five five two one three seven seven nine zero", True),
        ("+44 20 7946 0958", "020 7946 0958", True),
        ("+1 555 213 7790", "55 213 7790", False),
        ("0147", "147", False),
        ("MZ30GI", "MZ30GY", False),
    ],
)
def test_values_are_compared_across_kinds(a, b, is_same):
    [first], [second] = values_in(a), values_in(b)
    assert same_value(first, second) == same_value(second, first) == is_same


def test_mentions_needs_whole_words_and_values():
    assert mentions("Your balance is four hundred twelve dollars.", "$412")
    assert mentions("Esta llamada será GRABADA.", "sera grabada")
    assert mentions("My name is Ana Ruiz", "ruiz")
    assert mentions('{"at": "2026-05-01T15:30:00Z"}', "3:30 pm")
    assert mentions("It takes 3-5 days.", "five days")
    assert not mentions("It is 4120.", "412")
    assert not mentions("It is unrecorded.", "recorded")


def test_comparable_words_ignore_the_way_of_writing():
    assert comparable_words("Um, I'm on the 8:55 a.m., OK? It's $100.") == comparable_words(
        "i am on the eight fifty five a m okay it is a hundred dollars"
    )


def test_any_jumble_gives_values_in_order_and_in_place():
    words = [
        *" ".join(text for text, _, _ in FORMS).split(),
        "[email]",
        "٣",
        "²",
        "½",
        "İ",
        "9" * 5000,
        "@",
        "$",
    ]
    draws = random.Random(0)
    for _ in range(1500):
        text = draws.choice([" ", " ", ", ", "-", ""]).join(draws.choices(words, k=draws.randint(1, 9)))
        done = 0
        values = values_in(text, draws.choice([None, "en", "es"]))
        for value in values:
            assert done <= value.start < value.end, text
            assert text[value.start : value.end] == value.text
            assert same_value(value, values[0]) == same_value(values[0], value)
            done = value.end
        comparable_words(text)
