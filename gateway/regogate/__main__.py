"""Lets `python -m regogate` stand for the `regogate` command."""

from regogate.edges.cli import main

main()
