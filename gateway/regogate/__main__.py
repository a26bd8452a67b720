"""The `regogate` command, also as `python -m regogate`, or as this file run by its path."""

import gc
import sys


def main() -> None:
    """Run a hook before the other commands are loaded, since a coding agent waits for it twice in each tool call."""
    if sys.argv[1:2] == ["hook"] and sys.argv[2:3] not in ([], ["install"], ["uninstall"], ["--help"]):
        gc.disable()
        try:
            from regogate.edges.hooks import process
        except BaseException as error:
            print(f"regogate: the hook can't be loaded: {error!r}", file=sys.stderr)
            sys.exit(2)
        process.main(sys.argv[2:])
    from regogate.edges import cli

    cli.main()


if __name__ == "__main__":
    if not __package__:  # An installed hook runs with `python -I -S`, which looks for no package by itself.
        sys.path.append(__file__.rsplit("/", 2)[0])
    main()
