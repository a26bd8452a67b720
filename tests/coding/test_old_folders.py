"""A setting that the folder's rules would ignore fails the build."""

import shutil

import pytest

from regogate.policy import bundle, shipped
from regogate.protocol.errors import SetupError


def test_settings_without_their_packages_are_refused(tmp_path, opa):
    shipped.copy_to(folder := tmp_path / "policy")
    for name in ("coding", "policy/coding", "policy/sql"):
        shutil.rmtree(folder / "regogate" / name)
    (folder / shipped.SETTINGS).write_text("coding: {denied_commands: [make]}\nsql: {denied_verbs: [drop]}\n")
    with pytest.raises(SetupError, match=r"(?s)coding.denied_commands would have no effect.*sql.denied_verbs would"):
        bundle.build(folder, opa)
