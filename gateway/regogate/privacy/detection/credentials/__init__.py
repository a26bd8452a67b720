"""Keys and passwords known by their shape or their wording, and encoded content."""

from regogate.privacy.detection import phrases
from regogate.privacy.detection.credentials import binary, commands, keys, passwords, records, sentences, shapes
from regogate.privacy.detection.findings import Rule

_ACCOUNT = ["secret", "user"]


def rules() -> list[Rule]:
    """Return the rules."""
    return [
        Rule(keys.keys, ["secret"], shortest=keys.SHORTEST),
        Rule(shapes.dollar_hashes, ["secret"], "$", 12),
        Rule(shapes.ldap_hashes, ["secret"], "}", 18),
        Rule(shapes.mysql_hashes, ["secret"], "*", 41),
        Rule(shapes.webhooks, ["secret"], ["hook"], 40),
        Rule(shapes.private_keys, ["secret"], ["----"], 40),
        Rule(shapes.putty_keys, ["secret"], ["private-lines"], 32),
        Rule(shapes.web_keys, ["secret"], ["kty"], 32),
        Rule(records.password_files, [*_ACCOUNT, "host"], ":", 12),
        Rule(records.connection_strings, _ACCOUNT, "@", 8),
        Rule(records.encoded_pairs, ["secret"], ["auth", "basic "], 12),
        Rule(sentences.passwords, ["secret"], ["pass", "pw", "psk"], 9),
        Rule(sentences.codes, ["secret"], ["code", "pin", "otp"], 8),
        Rule(sentences.named_afterwards, ["secret"], ["s your ", "pass"], 16),
        Rule(sentences.shared_keys, ["secret"], [" key ", " secret "], 18),
        Rule(sentences.logins, _ACCOUNT, ["cred", "log", "sign", "/pass", "/ pass"], 14),
        Rule(sentences.account_pairs, ["secret"], [" / ", "admin/"], 11),
        *commands.rules(),
        Rule(binary.data_uris, ["binary"], ["data:"], 12, verbatim=True),
        Rule(binary.base64_runs, ["binary"], shortest=binary.SHORTEST),
        *map(phrases.rule, (*passwords.PHRASES, *sentences.PHRASES)),
    ]
