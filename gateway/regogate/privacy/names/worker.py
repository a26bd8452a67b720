"""The child process. It takes a line of JSON on standard input and answers with one, until that input ends.

The first line has its settings, and is answered with the model's kinds or an error. Each later one lists passages.
"""

import json
import os
import sys
from typing import TextIO

from regogate.protocol.errors import SetupError, without_values


def serve(questions: TextIO, answers: TextIO) -> None:
    """Load the model, and answer until the gateway goes."""
    settings = json.loads(questions.readline())
    try:
        from regogate.privacy.names.model import load

        model = load(settings["model"], settings["revision"], settings["threads"], may_download=settings["download"])
        model.read(["Ada Lovelace wrote the first program."], settings["threshold"])
    except Exception as error:
        print(json.dumps({"error": _explained(error)}), file=answers, flush=True)
        return
    print(json.dumps({"kinds": model.kinds}), file=answers, flush=True)
    for line in questions:
        print(json.dumps(model.read(json.loads(line), settings["threshold"])), file=answers, flush=True)


def _explained(error: Exception) -> str:
    if isinstance(error, SetupError):
        return str(error)
    said = str(error).strip().partition("\n")[0]
    if isinstance(error, ImportError):
        return f'the `names` extra is not installed ({said}). Run `pip install ".[names]"`, or remove tokens.names'
    return f"{type(error).__name__}: {said} Check its files, or choose another model"


if __name__ == "__main__":
    sys.excepthook = lambda _, error, __: print(without_values(error), file=sys.stderr)
    # A library that prints must not be taken for an answer.
    own_output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    serve(sys.stdin, own_output)
