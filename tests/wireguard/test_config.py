"""Editing wg-quick's files as people save them."""

from ipaddress import ip_network

import pytest

from regogate.executor import Failed
from regogate_agents.wireguard import keys
from regogate_agents.wireguard.config import Config
from regogate_agents.wireguard.folder import Folder
from regogate_agents.wireguard.state import Peer, in_order

PRIVATE, ANN, BOB, SHARED, NEW = (keys.new_private() for _ in range(5))
TIDY = f"""# Ask Zoë before editing.
[Interface]
Address = 10.8.0.1/24, fd00:8::1/64
PrivateKey = {PRIVATE}  # since May
ListenPort = 51820
PostUp = iptables -A FORWARD -i %i -j ACCEPT; echo "[Peer]" a=b

[Peer]
# Name = ann
PublicKey = {ANN}
PresharedKey = {SHARED}
AllowedIPs = 10.8.0.2
AllowedIPs = 10.20.0.9/24,fd00:8::2/128

# The branch office
[Peer]
PublicKey = {BOB}
AllowedIPs = 10.8.0.3/32
#[Peer]
#AllowedIPs = 10.8.0.4/32
"""
SAVED = {
    "tidy": TIDY,
    "on Windows": "\ufeff" + TIDY.replace("\n", "\r\n"),
    "with no last newline": TIDY.partition("\n#[Peer]")[0],
    "in lower case": TIDY.replace("[Peer]\n", "[peer] # one\n").replace("PublicKey = ", "\tpublickey="),
    "in Latin-1": TIDY.encode("latin-1").decode(errors="surrogateescape"),
    "with a form feed in a comment": TIDY.replace("The branch", "The\fbranch"),
}
CAROL = Peer(keys.new_private(), frozenset({ip_network("10.8.0.4/32")}), NEW, name="carol")


@pytest.fixture(params=SAVED)
def config(request):
    return Config("wg0", SAVED[request.param])


def test_it_is_read_as_wg_quick_reads_it(config):
    state = config.state
    assert (state.private_key, state.port) == (PRIVATE, 51820)
    assert list(map(str, state.addresses)) == ["10.8.0.1/24", "fd00:8::1/64"]
    assert [(key, peer.name, peer.preshared_key, in_order(peer.networks)) for key, peer in state.peers.items()] == [
        (ANN, "ann", SHARED, ["10.8.0.2/32", "10.20.0.0/24", "fd00:8::2/128"]),
        (BOB, None, None, ["10.8.0.3/32"]),
    ]


def test_adding_and_removing_a_peer_leaves_the_rest(config):
    added = config.with_peer(CAROL)
    assert added.text.startswith(config.text)
    assert added.state.peers == {**config.state.peers, CAROL.public_key: CAROL}
    assert added.text.count("\r") in (0, added.text.count("\n"))
    assert added.without_peer(CAROL.public_key).text in (config.text, config.text + "\n")


def test_removing_a_peer_keeps_the_comments_around_it(config):
    left = config.without_peer(ANN)
    assert list(left.state.peers) == [BOB]
    assert "branch office" in left.text
    assert "PostUp" in left.text
    assert "Name = ann" not in left.text


def test_a_new_key_changes_nothing_else(config):
    assert config.with_private_key(NEW).text == config.text.replace(PRIVATE, NEW)
    assert config.with_preshared_key(ANN, NEW).text == config.text.replace(SHARED, NEW)


def test_a_peer_gets_its_first_preshared_key(config):
    peers = config.with_preshared_key(BOB, NEW).state.peers
    assert [peer.preshared_key for peer in peers.values()] == [SHARED, NEW]


def test_a_peer_that_is_listed_twice_is_removed_twice():
    twice = Config("wg0", f"{TIDY}[Peer]\nPublicKey = {BOB}\nAllowedIPs = 10.8.0.7/32\n")
    assert in_order(twice.state.peers[BOB].networks) == ["10.8.0.3/32", "10.8.0.7/32"]
    assert BOB not in twice.without_peer(BOB).text


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        (PRIVATE, PRIVATE[1:], "[Interface]"),
        ("10.8.0.3/32", SHARED, "the [Peer] at line 16"),
        (f"PublicKey = {BOB}", "", "the [Peer] at line 16"),
        ("ListenPort = 51820", PRIVATE[:-1], "line 5"),
    ],
    ids=["short key", "bad address", "no public key", "stray line"],
)
def test_an_ill_formed_file_is_refused_without_quoting_it(old, new, where):
    with pytest.raises(Failed) as refused:
        Config("wg0", TIDY.replace(old, new))
    assert str(refused.value) == f"The config of wg0 is ill-formed in {where}. Tell the user to have it mended."


def test_a_value_cannot_add_a_line():
    with pytest.raises(Failed, match="holds a character"):
        Config("wg0", TIDY).with_peer(Peer(NEW, frozenset(), name="x\nMTU = 1"))


def test_a_file_is_replaced_through_its_link_and_made_private(tmp_path, config):
    real = tmp_path / "real"
    real.write_bytes(before := config.text.encode(errors="surrogateescape"))
    real.chmod(0o644)
    (tmp_path / "wg0.conf").symlink_to(real)
    folder = Folder(tmp_path)
    folder.swap("wg0", folder.config("wg0"), config.with_private_key(NEW))
    assert real.read_bytes() == before.replace(PRIVATE.encode(), NEW.encode())
    assert real.stat().st_mode & 0o777 == 0o600
    assert {each.name for each in tmp_path.iterdir()} == {"real", "wg0.conf"}


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path):
    (tmp_path / "wg0.conf").write_bytes(edited := f"{TIDY}# mine\n".encode())
    read = Config("wg0", TIDY)
    with pytest.raises(Failed, match="Somebody else"):
        Folder(tmp_path).swap("wg0", read, read.with_peer(CAROL))
    assert (tmp_path / "wg0.conf").read_bytes() == edited


def test_only_configs_count_as_interfaces(tmp_path):
    for name in ("wg0.conf", "wg0.conf.bak", "wg0.regogate.json", ".#wg0.conf", "a-name-that-is-too-long.conf"):
        (tmp_path / name).touch()
    assert Folder(tmp_path).interfaces() == ["wg0"]
