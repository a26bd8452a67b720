"""Lets `python -m regogate` stand for the `regogate` command."""

from regogate.cli import main

main()
