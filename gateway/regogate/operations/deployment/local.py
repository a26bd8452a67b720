"""Reaching a gateway's port from a command on the same machine."""

import ssl

import httpx

from regogate.config import Listener
from regogate.protocol.settings import trusting


def client_for(port: Listener, key: str | None = None) -> httpx.Client:
    """Return a client for `port`. Over TLS it trusts the certificate in the config, under any name, and no other."""
    context = trusting(port.tls.cert_file if port.tls else None)
    context.check_hostname = False
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=port.url, headers=headers, verify=context, trust_env=False, timeout=90)
