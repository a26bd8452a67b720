"""Replacing a file whole or not at all."""

import pytest

from regogate.protocol.files import replacing


def test_a_file_is_replaced_whole_and_a_failed_write_leaves_no_draft(tmp_path):
    path = tmp_path / "keys"
    path.write_bytes(b"old")
    with pytest.raises(TypeError), replacing(path) as file:
        file.writelines([b"half", None])
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"keys": b"old"}

    with replacing(path) as file:
        file.write(b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"keys": b"new"}
    assert path.stat().st_mode & 0o777 == 0o600
