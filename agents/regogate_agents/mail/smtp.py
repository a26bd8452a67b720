"""One SMTP conversation, and what each way of ending proves."""

import contextlib
from collections.abc import AsyncIterator
from typing import Literal, Self

import aiosmtplib
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from regogate.executor import Failed, LocalPath, Unknown, is_loopback, trusting


class Settings(BaseModel):
    """`executors.<name>.settings`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    host: str
    port: int = Field(default=587, gt=0, lt=65536)
    security: Literal["starttls", "tls", "none"] = "starttls"
    ca_file: LocalPath | None = None
    username: str
    sender: str
    timeout_seconds: float = Field(default=20, gt=0)

    @field_validator("sender")
    @classmethod
    def _plain_address(cls, sender: str) -> str:
        if sender.count("@") != 1 or not sender.isascii() or set(sender) & set(' <>,"\r\n'):
            raise ValueError("must be one plain address, such as support@example.com")
        return sender

    @model_validator(mode="after")
    def _keeps_the_password_private(self) -> Self:
        if self.security == "none" and not is_loopback(self.host):
            raise ValueError("`security: none` would send the password in clear; it is allowed only on loopback")
        return self


class Mailer:
    """Signs in afresh for each message."""

    def __init__(self, settings: Settings, password: str) -> None:
        self.settings, self._password = settings, password
        self._tls = trusting(settings.ca_file)

    @contextlib.asynccontextmanager
    async def signed_in(self) -> AsyncIterator[aiosmtplib.SMTP]:
        """Yield a connection. An SMTP error that reaches here came before any message was handed over."""
        settings = self.settings
        smtp = aiosmtplib.SMTP(
            hostname=settings.host,
            port=settings.port,
            local_hostname=settings.sender.partition("@")[2],
            use_tls=settings.security == "tls",
            start_tls=settings.security == "starttls",
            tls_context=self._tls,
            timeout=settings.timeout_seconds,
        )
        try:
            await smtp.connect()
            await smtp.login(settings.username, self._password)
            yield smtp
        except aiosmtplib.SMTPAuthenticationError:
            raise Failed(
                "The mail server does not accept the executor's password.", code="credential_refused"
            ) from None
        except aiosmtplib.SMTPResponseException as error:
            raise Failed(f"The mail server refused: {error.code} {error.message}") from None
        except (aiosmtplib.SMTPException, OSError) as error:
            raise Failed(f"The mail server can't be used: {error}", code="backend_unreachable") from None
        finally:
            with contextlib.suppress(aiosmtplib.SMTPException, OSError):
                await smtp.quit(timeout=1)
            smtp.close()

    async def send(self, recipient: str, message: bytes) -> None:
        """Hand `message` over for `recipient` alone, whatever its headers say."""
        async with self.signed_in() as smtp:
            await smtp.mail(self.settings.sender)
            await smtp.rcpt(recipient)
            try:
                await smtp.data(message)
            except (aiosmtplib.SMTPException, OSError) as error:
                if isinstance(error, aiosmtplib.SMTPDataError) and 400 <= error.code < 600:
                    raise
                raise Unknown("The message was handed over, but the mail server never confirmed it.") from None
