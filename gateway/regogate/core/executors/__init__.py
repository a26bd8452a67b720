"""Sending orders to executors."""
