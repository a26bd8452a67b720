"""Regogate: policy decides, a log records, and only then an executor acts."""

__version__ = "0.1.0"
