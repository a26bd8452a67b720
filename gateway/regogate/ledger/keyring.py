"""The gateway's keys: one for digests, and lists for encryption and signing, of which the last is in use."""

import hmac
import os
import secrets
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from regogate.ledger.store import Transaction
from regogate.protocol.errors import RegogateError, SetupError
from regogate.runtime.files import write_atomically

FILE_NAME = "keyring.json"
_ID_BYTES, _NONCE_BYTES = 4, 12

Secret = Annotated[bytes, Field(min_length=32, max_length=32, repr=False)]


class Unreadable(RegogateError):
    """Sealed data was changed, or its key is gone."""


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="hex", val_json_bytes="hex")


class SecretKey(_Keys):
    """A key that can be rotated. What it seals or signs carries its id."""

    id: bytes = Field(min_length=_ID_BYTES, max_length=_ID_BYTES)
    secret: Secret

    @classmethod
    def generate(cls) -> Self:
        """Return a new random key."""
        return cls(id=secrets.token_bytes(_ID_BYTES), secret=secrets.token_bytes(32))


class Keyring(_Keys):
    """The contents of `secrets/keyring.json`."""

    digest_key: Secret
    encryption: list[SecretKey] = Field(min_length=1)
    signing: list[SecretKey] = Field(min_length=1)

    @classmethod
    def generate(cls) -> Self:
        """Return a new random keyring."""
        return cls(
            digest_key=secrets.token_bytes(32), encryption=[SecretKey.generate()], signing=[SecretKey.generate()]
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the keyring in the secrets folder, or raise `SetupError`."""
        path = folder / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise SetupError(
                f"{path} is missing. Restore it from your backup, since an existing store can't be read without it. "
                "For a new deployment, `regogate keys generate` makes one"
            ) from None
        except ValidationError:
            raise SetupError(f"{path} is damaged; restore it from your backup") from None

    def save(self, folder: Path) -> None:
        """Write the keyring so that only its owner can read it."""
        write_atomically(folder / FILE_NAME, self.model_dump_json(indent=2).encode() + b"\n")

    def digest(self, purpose: str, data: bytes) -> bytes:
        """Return a keyed hash. A plain one would not do: there are few enough IPv4 addresses to try them all."""
        mac = self._mac.copy()
        mac.update(purpose.encode() + b"\0" + data)
        return mac.digest()

    @cached_property
    def _mac(self) -> hmac.HMAC:
        return hmac.new(self.digest_key, digestmod="sha256")  # Setting the key up costs more than a short text.

    @cached_property
    def _ciphers(self) -> dict[bytes, AESGCM]:
        return {key.id: AESGCM(key.secret) for key in self.encryption}

    def add_encryption_key(self, folder: Path) -> None:
        """Seal with a new key from now on, once it is safely on disk."""
        key = SecretKey.generate()
        self._ciphers[key.id] = AESGCM(key.secret)
        self._use([*self.encryption, key], folder)

    def drop_old_encryption_keys(self, folder: Path) -> None:
        """Keep only the key in use on disk. The others stay in memory, for reads that are under way."""
        self._use(self.encryption[-1:], folder)

    def _use(self, keys: list[SecretKey], folder: Path) -> None:
        try:
            self.model_copy(update={"encryption": keys}).save(folder)
        except OSError as error:
            raise SetupError(f"The gateway can't write {folder / FILE_NAME}: {error.strerror}.") from None
        self.encryption = keys

    @property
    def current_id(self) -> str:
        """The id of the encryption key in use."""
        return self.encryption[-1].id.hex()

    def is_current(self, sealed: bytes) -> bool:
        """Whether `sealed` is under the key in use."""
        return sealed.startswith(self.encryption[-1].id)

    def seal(self, data: bytes, place: str) -> bytes:
        """Encrypt `data`. It opens only with the same `place`, so sealed rows can't be swapped."""
        key_id, nonce = self.encryption[-1].id, os.urandom(_NONCE_BYTES)
        return key_id + nonce + self._ciphers[key_id].encrypt(nonce, data, place.encode())

    def unseal(self, sealed: bytes, place: str) -> bytes:
        """Decrypt what `seal` made, or raise `Unreadable`."""
        start = _ID_BYTES + _NONCE_BYTES
        try:
            return self._ciphers[sealed[:_ID_BYTES]].decrypt(sealed[_ID_BYTES:start], sealed[start:], place.encode())
        except (KeyError, InvalidTag, ValueError):
            raise Unreadable(f"can't decrypt {place}: it was changed, or its key is not in the keyring") from None

    def signers(self) -> dict[str, Ed25519PrivateKey]:
        """Return the signing keys by id, oldest first."""
        return {key.id.hex(): Ed25519PrivateKey.from_private_bytes(key.secret) for key in self.signing}

    def check(self, transaction: Transaction) -> None:
        """Raise `SetupError` if the store was written with other keys."""
        if (proof := transaction.meta("keyring")) is not None:
            try:
                matches = self.unseal(bytes.fromhex(proof), "keyring") == self.digest("keyring", b"")
            except Unreadable:
                matches = False
            if not matches:
                raise SetupError(f"this {FILE_NAME} is not the one that the store was written with; restore that one")

    def check_before_sealing(self, transaction: Transaction) -> None:
        """Raise `SetupError` if another gateway has rotated the key, since nobody could open what we would seal."""
        if transaction.is_shared and (proof := transaction.meta("keyring")) not in self._good_proofs:
            self.check(transaction)
            self._good_proofs.add(proof)

    @cached_property
    def _good_proofs(self) -> set[str | None]:
        return set()

    def claim(self, transaction: Transaction) -> None:
        """Check the keyring against the store, and tie the store to the keys in use."""
        self.check(transaction)
        transaction.set_meta("keyring", self.seal(self.digest("keyring", b""), "keyring").hex())
