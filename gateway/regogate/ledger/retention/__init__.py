"""Keeps the store bounded: archives and prunes the audit log, and clears old data."""
