"""Requests to the agent port. Importing `http.client` alone would take as long as the rest of a hook."""

import _socket
import json
import re
from io import BufferedIOBase, BufferedReader, RawIOBase

from regogate.edges.hooks import Object, Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

ANSWER_SECONDS = 20
"""How long the gateway may be silent, beyond a wait that it was asked for."""

_MAX_ANSWER = 64 * 2**20
_URL = re.compile(r"(https?)://(([\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?)((?:/[\w.~%-]+)*?)(?:/mcp)?/*", re.A | re.I)


class Refused(Stop):
    """The gateway turned a request away."""

    def __init__(self, status: int, answer: Object) -> None:
        super().__init__(f"The gateway answered {status}: {answer['error']['message']}")
        self.status, self.answer = status, answer


class Connection:
    """A gateway and a key. No proxy is used and no redirect is followed."""

    def __init__(self, url: str, key: str, ca_file: str | None = None) -> None:
        if not (parts := _URL.fullmatch(url.strip())):
            raise Stop("The gateway's URL must be like http://127.0.0.1:8700 or https://gate.example.com.")
        if not re.fullmatch(r"[!-~]+", key):
            raise Stop("There is no usable key. Give one with --key-file, or in REGOGATE_KEY.")
        self.url, self.key, self._ca_file = url, key, ca_file
        self._is_secure, self._authority, self._prefix = parts[1].lower() == "https", parts[2], parts[5]
        self._host, self._port = parts[3].strip("[]"), int(parts[4] or (443 if self._is_secure else 80))

    def request(self, path: str, body: Object | None = None, *, wait: float = 0) -> Object:
        """POST `body`, or without one GET, and return the answer. Raises `Stop`."""
        content = b"" if body is None else json.dumps(body, separators=(",", ":")).encode()
        head = (
            f"{'POST' if content else 'GET'} {self._prefix}{path} HTTP/1.1\r\nHost: {self._authority}\r\n"
            f"Authorization: Bearer {self.key}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\nConnection: close\r\n\r\n"
        )
        try:
            with BufferedReader(_Stream(connected := self._connect(ANSWER_SECONDS + wait))) as stream:
                connected.sendall(head.encode() + content)
                status, text = _response(stream)
            if "error" in (answer := dict(json.loads(text).items())):
                raise Refused(status, answer)
        except OSError as error:
            raise Stop(f"Can't reach the gateway at {self.url} ({error}). Is `regogate up` running?") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Stop(f"The answer from {self.url} is not a gateway's.") from None
        if status != 200 and answer.get("status") in (None, "permitted"):
            raise Stop(f"The answer from {self.url} is not a gateway's.")
        return answer

    def _connect(self, seconds: float) -> _socket.socket:
        if self._is_secure:
            import socket
            import ssl

            context = ssl.create_default_context(cafile=self._ca_file)
            plain = socket.create_connection((self._host, self._port), seconds)
            return context.wrap_socket(plain, server_hostname=self._host)
        # A host in bytes spares loading the IDNA codec.
        for family, kind, _, _, address in _socket.getaddrinfo(self._host.encode(), self._port, 0, _socket.SOCK_STREAM):
            try:
                (bare := _socket.socket(family, kind)).settimeout(seconds)
                bare.connect(address)
            except OSError as error:
                failure = error
            else:
                return bare
        raise failure


class _Stream(RawIOBase):
    def __init__(self, connected: _socket.socket) -> None:
        self._socket = connected

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        return self._socket.recv_into(buffer)

    def close(self) -> None:
        self._socket.close()
        super().close()


def _response(stream: BufferedIOBase) -> tuple[int, bytes]:
    status, headers = int(stream.readline(1024).split()[1]), {}
    while line := stream.readline(65_536).strip().lower():
        name, _, value = line.partition(b":")
        if name in (b"transfer-encoding", b"content-length"):
            headers[name] = value.strip()
    if headers.get(b"transfer-encoding") != b"chunked":
        return status, stream.read(max(min(int(headers.get(b"content-length", _MAX_ANSWER)), _MAX_ANSWER), 0))
    body = bytearray()
    while (size := min(int(stream.readline(1024).partition(b";")[0], 16), _MAX_ANSWER - len(body))) > 0:
        body += stream.read(size)
        stream.readline(2)
    return status, bytes(body)
