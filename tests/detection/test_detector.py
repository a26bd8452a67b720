"""Readings, choice of kinds, settings, long text, and what holds for any text."""

import base64
import itertools
import random
import string

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regogate.privacy.detection import KINDS, Detector, is_card, kind_of_key
from regogate.privacy.detection.detector import WINDOW
from regogate.privacy.detection.english import worth_following
from regogate.privacy.detection.network.constants import is_constant_ipv4

find = Detector().find
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def values(text, kinds=KINDS, find=find):
    return [(finding.kind, finding.value) for finding in find(text, kinds)]


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("203.0.113[.]45", "ip", "203.0.113.45"),
        ("２０３.0.113.45", "ip", "203.0.113.45"),
        ("203.0.\x1b[31m113\x1b[0m.45", "ip", "203.0.113.45"),
        ("fe80::1%eth0", "ip", "fe80::1"),
        ("hxxps[://]example(.)com/a%20b", "url", "https://example.com/a%20b"),
        (r"https:\/\/example.com\/a", "url", "https://example.com/a"),
        ("j%C3%B6rg%40example.com", "email", "jörg@example.com"),
        (r"jane\u0040exam" + "\u200bple.com", "email", "jane@example.com"),
        ("+44\u00a020 7946 0958", "phone", "+442079460958"),
        ("0:1b:63:a:b:c", "mac", "00:1b:63:0a:0b:0c"),
        ("001122-AABBCC", "mac", "00:11:22:aa:bb:cc"),
        ("0011-22aa-bbcc", "mac", "00:11:22:aa:bb:cc"),
        ("192.168.7.*", "cidr", "192.168.7.0/24"),
        ("jane=2Edoe=40example.com", "email", "jane.doe@example.com"),
        ("jane&#64;example.com", "email", "jane@example.com"),
    ],
)
def test_the_value_is_the_plain_reading(text, kind, value):
    assert find(f"see {text} now") == [(4, 4 + len(text), kind, value)]


def test_colour_between_a_name_and_its_value_is_ignored():
    assert values("\x1b[2muser\x1b[0m=\x1b[1mmarta\x1b[0m") == [("user", "marta")]


def test_parts_are_found_when_the_whole_is_not_wanted():
    text = "https://marta:pw%40x@fw.example.com:8443/from/10.0.0.7?key=s3cr3t&a=1"
    assert values(text, KINDS - {"url"}) == [
        ("user", "marta"),
        ("secret", "pw%40x"),
        ("host", "fw.example.com"),
        ("ip", "10.0.0.7"),
        ("secret", "s3cr3t"),
    ]
    assert values("jane@example.com 10.0.0.0/8", frozenset({"host", "ip"})) == [
        ("host", "example.com"),
        ("ip", "10.0.0.0"),
    ]
    assert values(text, frozenset()) == []


def test_a_url_that_may_pass_still_loses_its_password():
    assert values("postgres://app:p#a/ss@db01/shop http://web01:8080/?to=a@example.com", KINDS - {"url"}) == [
        ("user", "app"),
        ("secret", "p#a/ss"),
        ("host", "db01"),
        ("host", "web01"),
        ("email", "a@example.com"),
    ]


def test_a_named_phone_number_is_still_read():
    assert values("phone=+44 20 7946 0958 at%20home") == [("phone", "+442079460958")]


def test_values_that_overlap_are_both_covered():
    assert values("token=x:4242 4242 4242 4242") == [("secret", "x:"), ("card", "4242 4242 4242 4242")]


def test_a_site_adds_domains_and_phone_regions():
    text = (
        "db.acme and wiki.acme.team, 020 7946 0958 or (415) 555-0132, 0033 6 12 34 56 78, id 4155550132 on 2026-03-14"
    )
    assert values(text) == [("phone", "020 7946 0958"), ("phone", "(415) 555-0132"), ("phone", "0033 6 12 34 56 78")]
    assert values(text, find=Detector(domains=[".acme", "Acme.team"], phone_regions=["gb", "US"]).find) == [
        ("host", "db.acme"),
        ("host", "wiki.acme.team"),
        ("phone", "+442079460958"),
        ("phone", "+14155550132"),
        ("phone", "+33612345678"),
    ]


@pytest.mark.parametrize("region", ["US", "CA", "GB", "DE", "FR", "IT", "ES", "BR", "AR", "MX", "IN", "JP", "AU", "RU"])
@pytest.mark.parametrize("line", [phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE])
def test_national_numbers_read_as_the_phone_library_reads_them(region, line):
    number = phonenumbers.example_number_for_type(region, line)
    written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    expected = [("phone", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164))]
    for text in (f"call {written} today", f"call {written}x22"):
        assert values(text, find=Detector(phone_regions=[region]).find) == expected


def test_a_number_is_found_after_any_amount_of_grouped_digits():
    text = "1111 " * WINDOW + "or 020 7946 0958"
    assert values(text, find=Detector(phone_regions=["GB", "US"]).find) == [("phone", "+442079460958")]


def test_an_unknown_phone_region_is_refused():
    with pytest.raises(ValueError, match="`UK` is not a phone region"):
        Detector(phone_regions=["UK"])


@pytest.mark.parametrize("size", [200, 301, 3 * WINDOW])
@pytest.mark.parametrize("line_break", ["", "\n", "\r\n", r"\n"])
def test_base64_is_one_finding(size, line_break):
    blob = base64.encodebytes(random.Random(size).randbytes(size)).decode().strip().replace("\n", line_break)
    assert find(f'body "{blob}" end') == [(6, 6 + len(blob), "binary", blob)]


def test_a_private_key_with_no_end_is_hidden():
    key = "-----BEGIN RSA " + "PRIVATE KEY-----\nTUFERSBVUCBLRVkgMDAx"
    assert values(f"{key}\nthe rest was cut") == [("secret", key)]


@pytest.mark.parametrize(("lead", "kind"), [("https://example.com/", "url"), ("ghp" + "_", "secret")])
def test_a_value_longer_than_a_window_is_whole(lead, kind):
    value = lead + "a1" * 2 * WINDOW
    assert values(f"see {value} from 10.0.0.7") == [(kind, value), ("ip", "10.0.0.7")]


def test_the_edge_of_a_window_changes_nothing():
    line = r"for user marta\n203.0.113[.]45 +44 20 7946 0958 Chrome/120.0.0.0 a@example.com"
    for cut in range(0, len(line), 2):
        shifted = [(start - WINDOW + cut, *rest) for start, _, *rest in find(" " * (WINDOW - cut) + line)]
        assert shifted == [(start, *rest) for start, _, *rest in find(line)]


names = st.from_regex(r"[a-z]{3,8}[0-9]{1,2}", fullmatch=True)
planted = st.one_of(
    st.tuples(st.just("ip"), st.ip_addresses(v=4).map(str).filter(lambda text: not is_constant_ipv4(text))),
    st.tuples(st.just("ip"), st.ip_addresses(network="2000::/3").map(str)),
    st.tuples(st.just("mac"), st.binary(min_size=6, max_size=6).map(lambda octets: octets.hex(":"))),
    st.tuples(st.just("host"), st.builds("{}.{}.{}".format, names, names, st.sampled_from(["com", "de", "lan", "pl"]))),
    st.tuples(st.just("email"), st.builds("{}@{}.org".format, names, names)),
)


@seeded
@given(planted, st.sampled_from(["", "a ", "=", "(", "[", "'", "到", r"\n", "to:"]), st.sampled_from("., )]'了\n"))
def test_any_value_is_found_beside_any_punctuation(plant, before, after):
    kind, value = plant
    assert find(before + value + after) == [(len(before), len(before + value), kind, value)]


PIECES = [*string.punctuation, *" \n\0İ中1a", "user", "password", "10.0.0.7", "http://", "example.com", "%40", "[.]"]
PIECES += ["\x1b[0m", r"\n", "\u200b", "hxxp", "fe80::", "4242 ", "+44 20 7946 0958", "\ud800", "aa:bb:", "%ed%a0%80"]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.frozensets(st.sampled_from(sorted(KINDS))))
def test_findings_are_wanted_ordered_and_apart(text, unwanted):
    findings = find(text, KINDS - unwanted)
    assert all(0 <= start < end <= len(text) and kind not in unwanted and value for start, end, kind, value in findings)
    assert all(first.end <= second.start for first, second in itertools.pairwise(findings))


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        (
            "secret",
            "password apiKey X-API-Key client_secret DB_PASSWORD accessToken Authorization secret_access_key",
        ),
        ("secret", "passwords secrets apiKeys access_tokens passphrases credentials cookies PGPASSWORD"),
        ("user", "username userName db_user login sAMAccountName users unauthuser"),
        ("host", "hostname host remoteHost fqdn hostnames srcname"),
        (None, "tokens prompt_tokens logins passes superuser abuser invalid_credentials"),
        ("phone", "phone phone_number mobilePhone"),
        (
            None,
            "name id key max_tokens next_page_token nextPageToken user_id last_login bypass has_password",
        ),
    ],
)
def test_keys_imply_kinds(kind, keys):
    assert {key: kind_of_key(key) for key in keys.split()} == dict.fromkeys(keys.split(), kind)


def test_a_card_needs_a_prefix_a_length_and_a_checksum():
    assert all(map(is_card, [4242424242424242, 378282246310005, 2223003122003222]))
    assert not any(map(is_card, [4242424242424241, 1234567812345670, 42424242424242, -4242424242424242, 0, 10**5000]))


def test_only_distinctive_values_are_followed():
    assert all(worth_following("user", name) for name in ["deploy7", "jsmith"])
    assert not any(worth_following("user", name) for name in ["root", "Admin", "test", "port", "true", "al", "52144"])
    assert worth_following("secret", "hunter2")
    assert not worth_following("secret", "password")
    assert not worth_following("host", "gw")


@pytest.mark.parametrize("kind", ["user", "secret", "host"])
def test_words_that_could_garble_a_log_are_not_followed(kind):
    words = """
        succeeded failing Succeeded FAILING succeeded. closing banana through strength psychology rhythm schedule
        throttled knocked sshd dport kbytes publickey authenticating logged-in can't pam_unix
    """
    assert [word for word in words.split() if worth_following(kind, word)] == []
    assert all(worth_following(kind, name) for name in ["tkowalski", "dnovak", "jane.doe", "svc_backup", "WS-FIN-042"])
