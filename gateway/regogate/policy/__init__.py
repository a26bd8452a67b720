"""Asking OPA, and running it when nobody else does."""
