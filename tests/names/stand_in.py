"""Stands in for the model's process, to inject faults. It takes the names in `KNOWN` for people, and nothing else.

Its "model" is a folder, in which it notes each batch that it is given.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

KNOWN = re.compile("Ngozi Okafor|Zoë Müller")

folder = Path(json.loads(input())["model"])
if (folder / "broken").exists():
    sys.exit(1)
(folder / "environment").write_text(json.dumps(dict(os.environ)))
print(json.dumps({"kinds": ["person"]}), flush=True)
for line in sys.stdin:
    with (folder / "batches").open("a") as batches:
        batches.write(line)
    if "Crashes" in line:
        sys.exit(1)
    while "Stalls" in line and not (folder / "released").exists():
        time.sleep(0.01)
    print(json.dumps([[(*m.span(), "person") for m in KNOWN.finditer(text)] for text in json.loads(line)]), flush=True)
