"""What a field's name says about its value."""

import re
from functools import lru_cache

from regogate.detection.words import wordset

_LONGEST = 80
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# Matched against a name's last words run together, so `apiKey`, `API_KEY` and `x-api-key` are one entry.
_ENDINGS = {
    "secret": """
        password passwd pwd pass passphrase passcode secret token credential authorization cookie
        apikey accesskey secretkey privatekey privkey presharedkey sharedkey signingkey encryptionkey masterkey
        accountkey authkey licensekey sessionkey subscriptionkey clientkeydata secretkeybase secretstring passwordhash
        passwordconfirmation psk otp cvv cvc dbpass requirepass authtoken accesstoken apitoken
        refreshtoken clientsecret csrftoken phpsessid jsessionid snmpcommunity communitystring rocommunity rwcommunity
        psksecret keystring authenticationkey bindpw rootpw bearertoken
    """,
    "user": """
        user username logname login loginname logonname accountname principalname screenname acct
    """,
    "host": """
        host hostname rhost fqdn computer computername machinename workstation workstationname
        servername nodename dnsname devname shost dhost pghost dbhost srcname dstname srchost dsthost sysname
        devicename
    """,
    "phone": "phone phonenumber telephone telephonenumber tel mobile mobilenumber fax faxnumber msisdn",
    "mac": "macaddress macaddr hwaddr bssid srcmac dstmac",
}
_KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
# These also end names that are run together, such as `unauthuser` and `PGPASSWORD`.
_GLUED = re.compile(r"(?<!^ab)(?<!super)(?<!multi)(?<!power)(?:user|username|password|(?<!^no)passwd|hostname)\Z")
# In the plural these are counted more often than listed.
_COUNTED = wordset("token pass login authorization")

# `has_password` is a flag, `last_login` a time and `unknown_token` an error code.
_QUESTIONS = wordset("is has use allow require requires enable show max min num count total per")
_NOT_SECRET = wordset("""
    page next prev previous pagination continuation cursor sync idempotency unknown invalid missing expired bad no
    unexpected first second last stop eos bos pad input output
""")
_NOT_USER = wordset("last failed first")


@lru_cache(maxsize=4096)
def _kind(name: str) -> str | None:
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[0] in _QUESTIONS:
        return None
    for count in (3, 2, 1):
        ending, qualifiers = "".join(words[-count:]), words[:-count]
        if ending not in _KINDS:
            ending = _singular(ending)
        if kind := _KINDS.get(ending):
            if ending in ("token", "pass", "credential") and not _NOT_SECRET.isdisjoint(qualifiers):
                return None
            return None if ending == "login" and not _NOT_USER.isdisjoint(qualifiers) else kind
    glued = _GLUED.search(words[-1])
    return _KINDS[glued[0]] if glued else None


def _singular(ending: str) -> str:
    for plural, singular in (("s", ""), ("es", ""), ("ies", "y")):
        if ending.endswith(plural) and (stem := ending.removesuffix(plural) + singular) in _KINDS:
            return ending if stem in _COUNTED else stem
    return ending


def kind_of_key(name: str) -> str | None:
    """Return the kind that a key such as `apiKey` or `db_user` implies for its string value, if any."""
    return _kind(name[-_LONGEST:])
