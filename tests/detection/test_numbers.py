"""Cards, phone numbers and national ids: labels on other lines, keys, and what becomes of a number with no country."""

import random

import phonenumbers
import pytest
import re2

from regogate.privacy.detection import Detector, is_card
from regogate.privacy.detection.numbers import field_reader, identity, scanning
from regogate.privacy.vault.naming import reading
from regogate.tools import kinds
from regogate.tools.checksums import validator

find = Detector().find


def values(text):
    return [(kind, value) for _, _, kind, value in find(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Phone:\n5550 1234", [("phone", "5550 1234")]),
        ("Agent: What is your passport number?\nCustomer: sure, 123456789", [("national_id", "123456789")]),
        ("Regards,\nTom Hale\n699 956 915\n", [("person", "Tom Hale"), ("phone", "699 956 915")]),
        ("My SSN was rejected. I entered 219099999 twice.", [("national_id", "219099999")]),
        ("Corrected UTR from payroll:\n8489656833", [("national_id", "8489656833")]),
        ("Started 12345678901 on main", []),
        ("Phone: none\nVisits: 12345678", []),
        ("visits,total,phone\n12345678,3,", []),
        ("+219-09-9999", [("national_id", "219-09-9999")]),
    ],
)
def test_a_label_reaches_across_lines_but_not_into_another_field(text, expected):
    assert values(text) == expected


def test_every_countrys_mobile_number_is_found_after_a_label():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        if number and len(str(number.national_number)) > 6:
            written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            assert values(f"You can reach me at {written}, thanks") == [("phone", written)]


def test_every_checksum_that_is_named_exists():
    names = {name for _, name in identity._DISTINCTIVE if name}.union(*identity._CHECKED.values())
    assert [name for name in names if validator(name)("x")] == []


def test_the_sign_passes_over_addresses_but_over_no_candidate():
    sign, chance = re2.compile(scanning.SIGN), random.Random(0)
    assert not sign.search("mar 14 09:26:53 gw sshd[1234]: failed for deploy7 from 10.0.113.45 port 52144 ssh2")
    pieces = ["07", "415", "2026", *"1...-/():Ab \u2013"]
    texts = ("".join(chance.choices(pieces, k=chance.randint(2, 10))) for _ in range(20_000))
    assert [text for text in texts if scanning._CANDIDATE.search(text) and not sign.search(text.lower())] == []


def test_a_bare_integer_needs_a_common_issuer():
    assert values("213100000000001") == [("card", "213100000000001")]
    assert not is_card(213100000000001)


def test_a_number_with_no_country_is_kept_as_written_and_refused_as_an_argument():
    [(kind, value)] = values("call (415) 555-0132")
    assert reading([kind], value) == ("phone", "(415) 555-0132")
    with pytest.raises(ValueError, match=r"starts with \+ and the country code"):
        kinds.canonical([kind], value)


@pytest.mark.parametrize(
    ("key", "value", "kind"),
    [
        ("ssn", "219099999", "national_id"),
        ("ssn", "***-**-9999", None),
        ("Passport No", "C01X00T47", "national_id"),
        ("Passport No", "2031-01-02", None),
        ("driversLicense", "D123-4567-8901", "national_id"),
        ("card_number", "4111111111111112", "card"),
        ("card_number", "4242", None),
        ("pan", "4111111111111111", "card"),
        ("pan", "ABCPE1234F", "national_id"),
        ("sin", "046454286", "national_id"),
        ("sin", "0.8414709848", None),
        ("cell", "4155550132", "phone"),
        ("cell", "B12", None),
        ("Work Phone", "+1 (415) 555-0132 x22", "phone"),
        ("phone_home", "555 0132, 555 0133", "phone"),
        ("to_number", "4155550132", "phone"),
    ],
)
def test_a_value_is_judged_by_its_key(key, value, kind):
    assert field_reader(key, ())(value) == kind


def test_a_key_that_says_nothing_has_no_reader():
    keys = ["", "id", "text", "number", "phone_id", "phone_updated_at", "order_id_number", "passport_expiry"]
    assert [key for key in keys if field_reader(key, ("name",))] == []


def test_a_plain_number_is_read_by_the_keys_beside_it():
    assert field_reader("number", ("exp_month", "exp_year"))("4111111111111112") == "card"
    assert field_reader("number", ("issuingCountry",))("123456789") == "national_id"
