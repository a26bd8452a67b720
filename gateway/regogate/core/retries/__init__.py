"""Recognising a retry, and answering it from its earlier call."""
