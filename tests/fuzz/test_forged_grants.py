"""Whoever has seen a grant, but not the key, gets nothing from an executor except that one request, once."""

import hmac
import json
import string
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256

import aiohttp
from hypothesis import strategies as st

from fuzz.documents import damaged, spliced
from fuzz.search import search_beside_servers
from regogate.executor import application
from regogate.protocol.grant import Grant
from regogate.runtime.serving import listening
from support import lab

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

    async def status(token, scope, body):
        async with http.post(f"/v1/{scope}", data=body, headers={"Authorization": f"Bearer {token.decode()}"}) as reply:
            await reply.read()
            return reply.status

    async def check(tamper):
        writes.clear()
        token = Grant("call_1", "acme", "agent").sign(KEY, executor="lab", scope="run", body=body, now=time.time())
        granted = (token.encode(), "run", body)
        # PyJWT takes a signature with its base64 padding too. That is the same grant, and must be spent with it.
        is_exact = (sent := tamper(*granted)) in (granted, (granted[0] + b"=", *granted[1:]))
        assert (await status(*sent), len(writes)) == ((200, 1) if is_exact else (401, 0)), sent
        # A forgery must not spend the real grant either.
        assert await status(*granted) == (401 if is_exact else 200)
        assert writes == [{"note": "granted", "tags": None}]
        return "taken" if is_exact else "refused"

    app = application(executor, name="lab", grant_key=KEY, settings=executor.settings(), environment={})
    async with listening(app, "127.0.0.1", 0) as port, aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        await search_beside_servers(attempts(body), check, examples=120, reaching=["taken", "refused"])
