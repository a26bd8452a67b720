"""The gateway's own secrets, and the real values that they protect."""
