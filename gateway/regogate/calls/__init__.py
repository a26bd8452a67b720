"""The one path that every call takes. Start reading at `gate.py`."""
