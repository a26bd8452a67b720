"""The hook's command line."""

import os

from regogate.edges.hooks import Stop

DEADLINE_SECONDS = 50
"""Below each agent's default time-out, of which Gemini CLI's 60 seconds is the shortest."""
USAGE = "usage: regogate hook claude-code|codex|gemini [--url URL] [--key-file FILE] [--deadline SECONDS]"

_VALUED = ("--url", "--key-file", "--ca-file", "--deadline", "--protect")


class Options:
    """The command line, with the environment for what it leaves out."""

    def __init__(self, arguments: list[str]) -> None:
        given, words = dict[str, list[str]](), iter(arguments[1:])
        self.agent, self.confirms = arguments[0], False
        for word in words:
            name, equals, value = word.partition("=")
            if word == "--confirm":
                self.confirms = True
            elif name in _VALUED and (value := value if equals else next(words, "")):
                given.setdefault(name, []).append(value)
            else:
                raise Stop(USAGE)
        last = {name: values[-1] for name, values in given.items()}
        self.url = last.get("--url") or os.environ.get("REGOGATE_URL") or "http://127.0.0.1:8700"
        self.key_file, self.ca_file = last.get("--key-file"), last.get("--ca-file")
        self.protected = given.get("--protect", [])
        seconds = last.get("--deadline", str(DEADLINE_SECONDS))
        if not seconds.replace(".", "", 1).isdecimal() or not 0 < float(seconds) <= 86_400:
            raise Stop("--deadline takes seconds, up to a day")
        self.seconds = float(seconds)
