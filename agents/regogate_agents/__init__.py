"""Executors for particular back ends, and the demo. The gateway finds them through entry points."""
