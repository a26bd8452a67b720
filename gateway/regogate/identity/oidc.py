"""The console as an OpenID Connect client: authorization code with PKCE."""

import base64
import hashlib
import hmac
from urllib.parse import quote_plus

from yarl import URL

from regogate.config.identity import ConsoleClient, IdentityConfig
from regogate.identity import bearer_tokens, spellings
from regogate.identity.issuer import Issuer, ProviderError
from regogate.identity.jwks import KeySet
from regogate.protocol.wire import JsonObject

START, CALLBACK = "/login/provider", "/login/callback"


class Client:
    """The two legs of a sign-in. The caller ties them to one browser."""

    def __init__(self, config: IdentityConfig, client: ConsoleClient, issuer: Issuer, keys: KeySet, url: str) -> None:
        self._config, self._client, self._issuer, self._keys = config, client, issuer, keys
        self._secret, self._callback = client.secret(), url + CALLBACK
        # In full, so that the cookie is set under the same host name that the provider sends the browser back to.
        self.start_url = url + START
        self.login_seconds = client.login_seconds

    async def authorization_url(self, state: str, nonce: str, verifier: str) -> str:
        """Return where to send the browser, or raise `ProviderError`."""
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        query = {
            "response_type": "code",
            "client_id": self._client.client_id,
            "redirect_uri": self._callback,
            "scope": " ".join(dict.fromkeys(("openid", *self._client.scopes))),
            "state": state,
            "nonce": nonce,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        return str(URL(await self._issuer.endpoint("authorization_endpoint")).update_query(query))

    async def redeem(self, code: str, named_issuer: str | None, nonce: str, verifier: str) -> JsonObject:
        """Return the claims of the ID token that `code` stands for, or raise `Unauthenticated` or `ProviderError`."""
        if named_issuer not in (None, *spellings.issuers(self._config.issuer)):
            raise bearer_tokens.refused("it is from another issuer than `identity.issuer`")
        client_id, headers = self._client.client_id, {}
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": self._callback}
        form["code_verifier"] = verifier
        if self._secret:
            pair = f"{quote_plus(client_id)}:{quote_plus(self._secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        else:
            form["client_id"] = client_id
        answer = await self._issuer.ask(
            "POST", await self._issuer.endpoint("token_endpoint"), data=form, headers=headers
        )
        if not isinstance(token := answer.get("id_token"), str):
            raise ProviderError("the token endpoint gave no ID token")
        claims = await bearer_tokens.verify(token, "console", self._config, self._keys)
        if claims.get("azp", client_id) != client_id:
            raise bearer_tokens.refused("it was issued to another client")
        if not hmac.compare_digest(str(claims.get("nonce")).encode(errors="replace"), nonce.encode()):
            raise bearer_tokens.refused("it belongs to another sign-in")
        return claims
