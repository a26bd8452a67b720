"""Text that people saved. It is UTF-8, with or without the byte order mark that Windows adds."""

from pathlib import Path

from regogate.protocol.errors import SetupError


def decode(data: bytes, source: object = "the text") -> str:
    """Return the text, or raise `SetupError`, which names `source`."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{source} is not UTF-8; save it with that encoding") from None


def read(path: Path, setting: str = "") -> str:
    """Return a file's text with plain line ends, or raise `SetupError`, which names the config's `setting` too."""
    lead = f"{setting}: " * bool(setting)
    try:
        return decode(path.read_bytes(), f"{lead}{path}").replace("\r\n", "\n")
    except OSError as error:
        raise SetupError(f"{lead}can't read {path}: {error.strerror}") from None
