"""The config's `webhook` section."""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator
from yarl import URL

from regogate.config.fields import Seconds, Section, secret_in
from regogate.protocol.errors import SetupError
from regogate.protocol.settings import LocalPath


def _checked(url: str) -> str:
    if URL(url).scheme not in ("http", "https") or not URL(url).host:
        raise ValueError("must be an http:// or https:// URL")
    return url


class WebhookConfig(Section):
    """Where to say that a call needs a person. A URL that is a secret, as Slack's is, goes in a file."""

    url: Annotated[str, AfterValidator(_checked)] | None = None
    url_file: LocalPath | None = None
    ca_file: LocalPath | None = None
    timeout_seconds: Seconds = 10

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if (self.url is None) == (self.url_file is None):
            raise ValueError("give either `url` or `url_file`")
        return self

    def address(self) -> str:
        """Return the URL, or raise `SetupError`."""
        try:
            return _checked(secret_in(self.url_file, "webhook.url_file") or "") if self.url_file else self.url or ""
        except ValueError:
            raise SetupError(f"webhook.url_file: {self.url_file} must hold one URL") from None
