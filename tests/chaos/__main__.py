"""Makes faults under load, and compares the sandbox's ledger with the audit log. Exits 1 on any breach."""

import argparse
import asyncio
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from chaos import checks, faults, report
from chaos.figures import Figures
from chaos.run import run


def passes(evidence, fault_count, calls):
    found, shortfalls = checks.breaches(evidence), Figures.of(evidence).shortfalls(fault_count, calls)
    print("", *report.figures(evidence), "", *report.recoveries(evidence), "", sep="\n")
    for check in checks.ALL:
        print(*report.verdict(check.__doc__, found.get(check, [])), sep="\n")
    print(*report.verdict("The run did enough to count", shortfalls), sep="\n")
    return not found and not shortfalls


async def until_stopped(work):
    """Unwind on SIGTERM as on Ctrl-C, so that no stalled process and no PostgreSQL is left behind."""
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    return await work


def on_store(store, options):
    folder, began = Path(tempfile.mkdtemp(prefix="regogate-chaos-")), time.monotonic()
    print(f"{store}, seed {options.seed}, in {folder}", flush=True)

    def progress(number, strike, calls):
        seconds = time.monotonic() - began
        print(
            f"{seconds:5.0f} s{calls:>8,} calls{number:>5}  {strike.kind}: back in {strike.recovery:.2f} s", flush=True
        )

    sizes = {"fault_count": options.faults, "calls": options.calls}
    try:
        evidence = uvloop.run(until_stopped(run(folder, store=store, seed=options.seed, progress=progress, **sizes)))
    except (asyncio.CancelledError, KeyboardInterrupt):
        sys.exit(f"Stopped, with nothing compared. The logs are in {folder}")
    passed = passes(evidence, **sizes)
    print(f"{store} {'passed' if passed else 'FAILED'} in {time.monotonic() - began:.0f} s", flush=True)
    if passed and not options.keep:
        shutil.rmtree(folder)
    else:
        print(f"The ledger, the audit log and each process's log are in {folder}")
    return passed


def main():
    parser = argparse.ArgumentParser(prog="python -m chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=list(faults.KINDS), help="both, if left out")
    parser.add_argument("--faults", type=int, default=200, help="on each store")
    parser.add_argument("--calls", type=int, default=20_000, help="on each store, at least")
    parser.add_argument("--keep", action="store_true", help="keep the folder of a run that passed")
    options = parser.parse_args()
    if options.faults < 1 or options.calls < 1:
        parser.error("--faults and --calls must be at least 1")
    results = [on_store(store, options) for store in ([options.store] if options.store else faults.KINDS)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
