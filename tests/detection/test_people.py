"""Names and street addresses as whole values, and which names may be followed. Running text is in `samples/`."""

import random
from types import SimpleNamespace

import pytest

from regogate.privacy.detection import Detector
from regogate.privacy.detection.people import addresses, field_reader, fields, is_distinctive, mentions
from regogate.privacy.detection.people.folding import fold
from regogate.privacy.detection.people.search import Searches

PIECES = """
    Hi Mr. Dr Ann Lee van A. O' 14 5a Larch Avenue Way Apt 62704 IL name: street=" address: Thanks, rue Via
    Hauptstraße lives at wrote: <a@b.co> " ' - . , 中 É said by PO Box
"""


@pytest.mark.parametrize(
    ("key", "neighbours", "value", "kind"),
    [
        ("first_name", (), "Will", "person"),
        ("first_name", (), "okafor", "person"),
        ("first_name", (), "太郎", "person"),
        ("first_name", (), "N/A", None),
        ("first_name", (), "", None),
        ("lastName", (), "van der Berg", "person"),
        ("lastName", (), "To", "person"),
        ("lastName", (), "Last name", None),
        ("Full Name", (), "Lee, Ann", "person"),
        ("Full Name", (), "Dr. Nnamdi Achebe Jr.", "person"),
        ("full_name", (), "acme/widgets", None),
        ("customer", (), "Wanjiru Kamau", "person"),
        ("customer", (), "cus_9s6XKzkNRiz8i3", None),
        ("customer", (), "Northwind Traders Ltd", None),
        ("assignee", (), "maria rossi", "person"),
        ("assignee", (), "Unassigned", None),
        ("name", ("id", "email"), "Oyelaran Adeyemi", "person"),
        ("name", ("id", "Phone Number"), "Bob", "person"),
        ("name", ("id", "email"), "Billing Team", None),
        ("name", ("id",), "Maria Rossi", "person"),
        ("name", ("id",), "Aero Glide", None),
        ("street", (), "Smolenská 31", "street_address"),
        ("street", (), "Larch Avenue", "street_address"),
        ("line1", ("city", "postal_code"), "7 The Green", "street_address"),
        ("line1", (), "14 Larch Avenue", "street_address"),
        ("line1", (), "retried 3 times", None),
        ("shipping_address", (), "14 larch ave\nSpringfield, IL 62704", "street_address"),
        ("shipping_address", (), "same as billing", None),
        ("address", (), "Za Statky 2", "street_address"),
        ("address", (), "10.0.0.1", None),
        ("address", (), "0x7ffe3c00", None),
    ],
)
def test_a_value_is_judged_by_its_key(key, neighbours, value, kind):
    assert field_reader(key, neighbours)(value) == kind


@pytest.mark.parametrize(
    ("key", "neighbours"),
    [
        ("status", ("email",)),
        ("name", ("version", "email")),
        ("name", ("price",)),
        ("name", ("path",)),
        ("file_name", ("email",)),
        ("Company Name", ("Email",)),
        ("ip_address", ()),
        ("line", ()),
        ("", ()),
    ],
)
def test_a_key_that_says_nothing_has_no_reader(key, neighbours):
    assert field_reader(key, neighbours) is None


def test_only_names_that_are_not_words_are_distinctive():
    names = ["Okafor", "Ann", "Müller", "O'Connor"]
    words = ["Will", "Baker", "Refund", "Denied", "April", "London", "Kubernetes", "van", "Mrs", "Li", "J", ""]
    assert [part for part in names + words if is_distinctive(part)] == names


def test_a_surname_is_found_on_the_line_after_its_given_name():
    text = "The crash on start-up is fixed in this release, with thanks to Maria\n  Okafor for the patch."
    assert [finding.value for finding in Detector().find(text)] == ["Maria", "Okafor"]


def test_folding_keeps_every_place():
    text = "".join(map(chr, range(0, 0x11000, 7)))
    assert fold(text).isascii()
    assert len(fold(text)) == len(text)
    assert fold("Łódź, Straße, İzmir") == "Lodz, Strase, Izmir"


def test_any_mixture_gives_findings_that_keep_to_one_line():
    chance, find = random.Random(0), Detector().find
    for _ in range(1500):
        text = "".join(
            piece + chance.choice(["", " ", " ", " ", ", ", "\n"]) for piece in chance.choices(PIECES.split(), k=8)
        )
        for finding in find(text, frozenset({"person", "street_address"})):
            assert finding.value == finding.value.strip() != ""
            assert "\n" not in finding.value, text


def test_every_search_runs_if_re2_gives_up_on_the_set():
    searches = Searches([*mentions.SEARCHES, *fields.SEARCHES, *addresses.SEARCHES])
    searches._all = SimpleNamespace(Match=lambda _: None)
    assert (5, 19, "person") in searches.run("Dear Marta Kowalska, hello")
