"""What the MCP and OpenAPI wrappers ask of the `url` and `headers` that carry their credentials."""

from collections.abc import Collection, Mapping
from string import Template

from pydantic import HttpUrl

from regogate.executor import is_loopback


def check_endpoint(url: HttpUrl, headers: Mapping[str, str], credentials: Collection[str]) -> None:
    """Raise `ValueError` if a credential could leak, or a header names one that is not there."""
    if url.username or url.password:
        raise ValueError("`url` must hold no user name or password; use `headers` and `credentials`")
    if credentials and url.scheme != "https" and not is_loopback(url.host):
        raise ValueError("`url` must be https://, unless it is on loopback, or the credentials would be sent in clear")
    for name, value in headers.items():
        if not Template(value).is_valid():
            raise ValueError(f"the header {name} has a stray `$`; write ${{NAME}} for a credential, or $$")
        if unlisted := set(Template(value).get_identifiers()) - set(credentials):
            raise ValueError(f"the header {name} uses {min(unlisted)}, which is not listed under `credentials`")
