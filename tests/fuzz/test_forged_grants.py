"""Whoever has seen a grant, but not the key, gets nothing from an executor except that one request, once."""

import hmac
import json
import string
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256

from hypothesis import strategies as st

from fuzz.documents import damaged, spliced
from fuzz.search import search_beside_servers
from regogate.executor import application
from regogate.protocol.frames import Request
from support import lab
from support.orders import grant_for, pool_for

KEY = b"k" * 32
ALPHABET = (string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_").encode()
WORDS = ["alg", "none", "HS256", "HS512", "RS256", "kid", "jwk", "crit", "b64", "typ", "zip"]
SCOPES = ["run", "facts", "reconcile", "manifest", "check"]
HEADERS = damaged(st.just({"alg": "HS256", "typ": "JWT"}), WORDS) | st.just(b"[" * 2000)


def encoded(data):
    return urlsafe_b64encode(data).rstrip(b"=")


def forgery(header, changes, key):
    """Rewrites a grant, and signs it with a guessed key, with nothing, or with the signature that it had."""

    def forge(token, scope, body):
        _, claims, signature = token.split(b".")
        claims = json.dumps(json.loads(urlsafe_b64decode(claims + b"==")) | changes, separators=(",", ":"))
        signed = encoded(header) + b"." + encoded(claims.encode())
        signature = signature if key is None else key and encoded(hmac.digest(key, signed, sha256))
        return signed + b"." + signature, scope, body

    return forge


def respelling(place, piece, cut):
    """Edits a grant's text. A place that is negative counts from its end."""

    def respell(token, scope, body):
        start = place % (len(token) + 1)
        return token[:start] + piece + token[start + cut :], scope, body

    return respell


def with_spare_bits(bits):
    """The last character of a signature has two bits that a lax decoder ignores."""
    return lambda token, *rest: (token[:-1] + bytes([ALPHABET[ALPHABET.index(token[-1]) ^ bits]]), *rest)


def request_of(scope, body):
    return lambda token, *_: (token, scope, body)


def attempts(body):
    pieces = st.sampled_from(["", "=", "==", ".", "+", "/", "%3D", "é"]) | st.text(string.printable[:94], max_size=4)
    changes = st.dictionaries(
        st.sampled_from(["sub", "tenant", "jti", "exp", "aud"]), st.sampled_from(["x", 2e9, None])
    )
    return st.one_of(
        st.builds(respelling, st.integers(-3, 0) | st.integers(0, 500), pieces.map(str.encode), st.integers(0, 2)),
        st.builds(forgery, HEADERS, changes, st.sampled_from([None, b"", b"\0", KEY[1:], b"K" * 32])),
        st.builds(request_of, st.sampled_from(SCOPES), st.just(body) | spliced(body)),
        st.builds(with_spare_bits, st.integers(0, 4)),
        st.builds(respelling, st.just(0), st.binary(max_size=60).map(encoded), st.just(1000)),
    )


async def test_only_the_exact_grant_is_taken_and_only_once():
    executor = lab.make(writes := [])
    order = {"service": "lab", "operation": "note", "definition": executor.tools["note"].operation.digest}
    body = json.dumps(order | {"arguments": {"text": "granted"}, "max_result_bytes": 1024}).encode()

    async def codes(connection, token, scope, body):
        report = await connection.exchange(Request(scope, token.decode(), "", body).encode())
        pool.give_back(connection)
        return [reason["code"] for reason in json.loads(report)["reasons"]]

    async def check(tamper):
        writes.clear()
        connection = await pool.take()
        granted = (grant_for(connection, KEY, "lab", "run", body).encode(), "run", body)
        # PyJWT takes a signature with its base64 padding too. That is the same grant, and must be spent with it.
        is_exact = (sent := tamper(*granted)) in (granted, (granted[0] + b"=", *granted[1:]))
        assert await codes(connection, *sent) == ([] if is_exact else ["grant_refused"]), sent
        if is_exact:
            assert await codes(await pool.take(), *granted) == ["grant_refused"]
        assert writes == ([{"note": "granted", "tags": None}] if is_exact else [])
        return "taken" if is_exact else "refused"

    app = application(executor, name="lab", grant_key=KEY, settings=executor.settings(), environment={})
    async with pool_for(app) as pool:
        await search_beside_servers(attempts(body), check, examples=120, reaching=["taken", "refused"])
