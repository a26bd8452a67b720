"""The log that `make bench-policy` times is written past the gateway, so it must keep up with the store's format."""

import json

import pytest

from benchmarks import verify_log


@pytest.mark.sqlite
def test_the_benchmarks_log_verifies(tmp_path):
    verify_log.build(tmp_path, 50)
    report = json.loads(verify_log.measured(tmp_path, "verify", "--json")[0])
    assert (report["records"], report["checkpoints"], report["unsigned"]) == (50, 5, 0)
