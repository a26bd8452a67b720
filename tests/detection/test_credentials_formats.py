"""Keys are built here from the table of formats, so none is committed."""

import base64
import hashlib
import json
import random
import re
import string
import uuid

import pytest

from regogate.privacy.detection import Detector
from regogate.privacy.detection.credentials.formats import ALPHABETS, FORMATS
from regogate.privacy.detection.credentials.vendors import FIELD

find = Detector().find


def fill(template, seed=0):
    chance = random.Random(f"{template}{seed}")

    def draw(field):
        return "".join(chance.choices(re.findall(f"[{ALPHABETS[field[1]]}]", string.printable), k=int(field[3])))

    # A full stop at the end would belong to the sentence.
    return re.sub(r"\.\Z", "x", FIELD.sub(draw, template))


def found(text):
    return [(kind, text[start:end]) for start, end, kind, _ in find(text)]


def test_every_format_is_found_whole():
    keys = [fill(prefix + row.rest) for row in FORMATS for prefix in row.prefixes.split() or [""]]
    for around in ("I pasted {} by mistake.", "It was {}.", '["{}"]'):
        assert [key for key in keys if found(around.format(key)) != [("secret", key)]] == []


@pytest.mark.parametrize(
    "template",
    [
        *("ghp_<alnum:22>", "ghp_<alnum:80>", "dop_v1_<alnum:40>", "AKIA<upper:17>", "sk-ant-api03-<url:30>"),
        *("acme_<alnum:32>", "acme-<alnum:40>", "zx_live_<alnum:24>", "acme_key_<hex:32>", "qp_<hex:64>"),
        *("<base64:40>", "<base64:86>=="),
    ],
)
def test_other_lengths_and_unlisted_vendors_are_found(template):
    keys = [fill(template, seed) for seed in range(20)]
    assert [key for key in keys if found(f"see {key} here") != [("secret", key)]] == []


def test_a_key_whose_letters_happen_to_pair_as_in_words_is_found():
    key = "glpat-" + "there_is-oneKEy-inner"
    assert found(f"see {key} here") == [("secret", key)]


@pytest.mark.parametrize(
    "template",
    [
        *("ch_<alnum:24>", "pi_<alnum:24>", "cus_<alnum:14>", "cs_test_<alnum:58>", "re_<alnum:24>", "msg_<hex:48>"),
        *("toolu_<alnum:24>", "call_<alnum:24>", "req_<hex:32>", "chatcmpl-<alnum:29>", "resp_<hex:48>"),
        *("widget_<lower:26>", "widget_<alnum:27>", "<upper:26>", "<hex:40>", "<hex:64>", "sha256:<hex:64>"),
        *("sha512-<base64:86>==", "h1:<base64:42>A=", "vendor-<alnum:32>.js", "build-<hex:40>", "task_<hex:32>"),
        *("pk_live_<alnum:48>", "fileId: xy_<alnum:32>", "the cache key is <hex:32>", "\nkey: <hex:32>", "00<hex:38>"),
        *("the next page token is <alnum:32>", "4b1d<hex:36>", "npm_config_cache_max_age_v2", "hf_hub_download_2x"),
    ],
)
def test_ids_and_digests_stay_readable(template):
    assert [text for seed in range(20) if found(text := f"see {fill(template, seed)} here")] == []


@pytest.mark.parametrize(
    "sentence",
    [
        "my Datadog API key is {}.",
        "Use the token {} for staging",
        "Here is the client secret for the billing app: {}",
        "I rotated the API key to `{}`",
        "{} is our new access token",
    ],
)
def test_a_random_word_that_is_called_a_key_is_one(sentence):
    for key in (fill("<hex:32>"), fill("<alnum:20>"), str(uuid.UUID(fill("<hex:32>")))):
        assert found(sentence.format(key)) == [("secret", key)]


@pytest.mark.parametrize(
    "template",
    [
        "pbkdf2_sha256$600000$<alnum:22>$<base64:43>=",
        "argon2$argon2id$v=19$m=102400,t=2,p=8$<alnum:22>$<alnum:43>",
        "scrypt:32768:8:1$<alnum:16>$<hex:128>",
        "pbkdf2:sha256:600000$<alnum:16>$<hex:64>",
        "SCRAM-SHA-256$4096:<base64:22>==$<base64:43>=:<base64:43>=",
        "{SSHA}<base64:32>",
        "$P$B<alnum:30>",
        "*" + hashlib.sha1(b"made up").hexdigest().upper(),
        "---- BEGIN SSH2 ENCRYPTED PRIVATE" + " KEY ----\n<base64:70>\n---- END SSH2 ENCRYPTED PRIVATE KEY ----",
        "-----BEGIN PGP PRIVATE" + " KEY BLOCK-----\n\n<base64:64>\n-----END PGP PRIVATE KEY BLOCK-----",
    ],
)
def test_hashes_and_private_keys_are_found_whole(template):
    secret = fill(template)
    assert found(f"got {secret} back") == [("secret", secret)]


def test_only_the_private_part_of_a_key_file_is_hidden():
    private = fill("<url:43>")
    assert found(json.dumps({"kty": "EC", "x": fill("<alnum:43>"), "d": private})) == [("secret", private)]
    assert found(json.dumps({"d": private})) == []
    lines = fill("<base64:48>\nPrivate-MAC: <hex:64>")
    assert found(f"Encryption: none\nPrivate-Lines: 1\n{lines}\n") == [("secret", lines)]


@pytest.mark.parametrize(
    ("start", "path"),
    [
        ("discord.com/api/webhooks/", "<digits:18>/<url:68>"),
        ("acme.webhook.office.com/webhookb2/", "<hex:8>-<hex:4>@<hex:8>/IncomingWebhook/<hex:32>/<hex:8>"),
        ("hooks.slack.com/triggers/", "T<upper:10>/<digits:13>/<hex:32>"),
        ("api.telegram.org/bot", "<digits:10>:AA<url:33>"),
    ],
)
def test_a_webhook_is_secret_where_urls_may_pass(start, path):
    assert [hit.value for hit in find(f"https://{start}{fill(path)}", frozenset({"secret"}))] == [fill(path)]


def test_an_encoded_user_and_password_is_secret():
    encoded = base64.b64encode(b"marta:sunshine").decode()
    for around in ('{{"auth": "{}"}}', "_auth={}", "send Basic {} with it"):
        assert found(around.format(encoded)) == [("secret", encoded)]
    assert found("basic authentication") == []
