"""The mail executor against a real SMTP server."""

import pytest
from pydantic import ValidationError

from regogate.config import Tls
from regogate.executor import Failed
from regogate_agents.faults import Fault
from regogate_agents.mail.sandbox import MailSandbox
from regogate_agents.mail.smtp import Mailer, Settings
from support.certificates import self_signed
from support.site import verdict


@pytest.mark.parametrize("subject", ["Plain", "Grüße " * 30 + "!", "=?utf-8?q?x=0ABcc:_a@example.net?="])
async def test_text_stays_text(site, subject):
    body = "é\n.\r\nRCPT TO:<a@example.net>\n"
    assert verdict(await site.call("mail_send", to="a@example.com", subject=subject, body=body))[1] == "succeeded"
    (message,) = site.mail.messages
    assert (message["to"], message["headers"]["Subject"], message["body"]) == (["a@example.com"], subject, body)
    assert "Bcc" not in message["headers"]


@pytest.mark.parametrize("subject", ["a\r\nBcc: a@example.net", "a\n", "a\u2028Bcc: a@example.net"])
async def test_a_subject_is_one_line(site, subject):
    assert verdict(await site.call("mail_send", to="a@example.com", subject=subject, body=""))[0] == 422
    assert site.mail.messages == []


@pytest.mark.parametrize(
    ("mode", "status", "sent"), [("fail", "failed", 0), ("drop", "unknown", 1), ("garble", "unknown", 1)]
)
async def test_only_a_clear_refusal_is_failed(site, mode, status, sent):
    site.mail.faults.add(Fault(mode=mode))
    response = await site.call("mail_send", to="a@example.com", subject=mode, body="")
    assert (response.json()["status"], len(site.mail.messages)) == (status, sent)


async def test_the_password_goes_only_to_a_verified_server(tmp_path):
    tls, sandbox = self_signed(tmp_path), MailSandbox("right", tmp_path / "ledger")
    base = {"host": "127.0.0.1", "username": "u", "sender": "u@example.com"}
    async with sandbox.listening(starttls=Tls(**tls).context()) as port, sandbox.listening() as plain_port:
        trusted = Settings(**base, port=port, ca_file=tls["cert_file"])
        for settings, password in [
            (Settings(**base, port=port), "right"),
            (Settings(**base, port=plain_port), "right"),
            (trusted, "wrong"),
        ]:
            with pytest.raises(Failed):
                await Mailer(settings, password).send("a@example.com", b"Subject: x\n\nx")
        assert sandbox.messages == []
        await Mailer(trusted, "right").send("a@example.com", b"Subject: x\n\nx")
    assert len(sandbox.messages) == 1
    with pytest.raises(ValidationError, match="only on loopback"):
        Settings(**base | {"host": "mail.example.com"}, security="none")
