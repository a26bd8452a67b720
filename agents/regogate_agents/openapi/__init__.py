"""Wraps another system."""
