"""Passwords and shared keys, known by the wording of a sentence, a command or a device's configuration."""

from regogate.detection.phrases import ARGUMENTS, NOBODY, NOT_NAMED, USER, Phrase
from regogate.detection.words import STATES, wordset

_ANY_WORD = r"(?P<secret>[^\s\"'`\0\u2e80-\uffef]{0,255}[^\s\"'`\0\u2e80-\uffef.,;:)])"
# What a device's configuration puts between a keyword and its secret: the encoding, or whose key it is.
_ENCODING = (
    r"(?:(?:[0-9]|enc|encrypted|(?:irreversible-)?cipher|simple|plain(?:text)?|ciphertext|ascii(?:-text)?"
    r"|hex(?:adecimal)?|local|remote|md5|sha[0-9]{0,3}|level [0-9]{1,2}|read|write) ){0,3}+"
)
_SETTING = (
    rf"{_ENCODING}[\"']?(?P<secret>(?<=[\"'])[^\"'\n\0]{{1,1024}}+"
    r"|[^\s\"'\0\u2e80-\uffef]{0,1023}[^\s\"'\0\u2e80-\uffef;])"
)
_MASKS = wordset("<removed> <hidden> ***** ********")
_NOT_A_SETTING = (NOT_NAMED - {"password"}) | STATES | _MASKS | {"strings", "address"}

PHRASES = (
    # Network devices
    Phrase("snmp", rf"snmp(?:-server|-agent)? community (?:string )?{_SETTING}", _NOT_A_SETTING),
    Phrase("community", rf"r[ow]community6? {_SETTING}", _NOT_A_SETTING),
    Phrase(
        "snmp",
        r"snmp-server host (?:[a-z]{1,16} (?=[0-9]))?\S{1,253}+ "
        rf"(?:(?:traps|informs|community|vrf \S{{1,32}}|version (?:1|2c|3 [a-z]{{4,6}})) ){{0,4}}+{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("snmp", rf"snmp-server user {USER}"),
    Phrase(
        "snmp",
        rf" (?:auth (?:md5|sha[0-9-]{{0,4}})|priv (?:3?des|aes[ -]?(?:128|192|256)?)) {_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("snmp", rf"snmp(?:bulk)?(?:walk|get|set) {ARGUMENTS}-c ?{_SETTING}", _NOT_A_SETTING),
    Phrase(
        "enable ",
        rf"enable (?:secret|password) "
        rf"(?=\S{{1,256}}+(?! [a-z])|\S{{1,256}}+ (?:encr|pbkdf)|level |[0-9] ){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "username ",
        rf"username \S{{1,64}}+ (?:privilege [0-9]{{1,2}} |algorithm-type \w{{1,8}} ){{0,2}}"
        rf"(?:secret|password) {_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "secret ", rf"secret (?=[0-9] \S{{6}}|enc |[a-z]{{1,32}}+[0-9])(?<![a-z-]secret ){_SETTING}", _NOT_A_SETTING
    ),
    Phrase(
        "set ",
        rf"set (?<![a-z]set )(?:passw(?:or)?d|psksecret|passphrase|[a-z]{{1,12}}-(?:pwd|password|secret)) "
        rf"(?=enc |\"|[a-z]{{0,32}}+[0-9]){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase("cipher ", rf"(?:password|key) (?=(?:irreversible-)?cipher ){_SETTING}", _NOT_A_SETTING),
    Phrase("-password ", rf"(?:encrypted|plaintext|authentication|privacy)-password {_SETTING}", _NOT_A_SETTING),
    Phrase(
        "key",
        rf"key(?:(?<=isakmp key)|(?<=-shared-key)|(?<=-server key)|-string) "
        rf"(?:address \S{{1,40}}+ (?:[0-9.]{{7,15}} )?key )?{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "key",
        rf"key(?:(?<=authentication-key)|(?<=digest-key)) (?:[0-9]{{1,10}} (?=md5|sha))?{_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(
        "key",
        rf"key (?<![\w-]key )(?=[067] [a-z]{{0,32}}+[0-9]\S{{3}}|[067] [a-z]{{4,32}}+[0-9]){_SETTING}",
        _NOT_A_SETTING,
    ),
    Phrase(" key ", rf"(?:(?:tacacs|radius)-server host|server-private) {ARGUMENTS}key {_SETTING}", _NOT_A_SETTING),
    Phrase("psk ", rf"psk (?=\"|ascii |hex ){_SETTING}", _NOT_A_SETTING),
    # Passwords in sentences and commands
    Phrase("passw", r"password (?:is |was |to )?[\"'`](?P<secret>[^\s\"'`\0][^\n\"'`\0]{0,255}+)[\"'`]"),
    Phrase("passw", rf"password (?:is:? |was |to |[05789] )?(?=[a-z]{{0,32}}+[0-9@#$%^&*_])(?=\S{{6}}){_ANY_WORD}"),
    Phrase(
        "bearer ",
        r"bearer (?=[a-z]{0,64}+[0-9_.-][a-z0-9]|[a-z]{20})(?P<secret>[a-z0-9_~+/-](?:\.?[a-z0-9_~+/=-]){7,}+)",
    ),
    Phrase("identified by", r"identified by '(?P<secret>[^'\n\0]{1,256}+)'", NOBODY),
    Phrase(" -u ", rf" -u [\"']?(?P<user>[a-z][\w.@-]{{0,63}}+):(?!//){_ANY_WORD}", NOBODY),
    Phrase("login ", rf"login {USER}\s{{1,16}}password (?=\S{{1,256}}+(?! [a-z])){_SETTING}", _NOT_A_SETTING),
    Phrase("redis-cli", rf"redis-cli {ARGUMENTS}-a {_SETTING}", NOBODY),
    Phrase("requirepass ", rf"requirepass {_SETTING}", _NOT_A_SETTING),
    Phrase("ldap", rf"ldap(?:search|add|modify|whoami) {ARGUMENTS}-w (?!-){_SETTING}", NOBODY),
    Phrase(" -p ", rf"(?:docker login|ipmitool|sqlcmd|mongo(?:sh|dump)?) {ARGUMENTS}-p (?!-){_SETTING}", NOBODY),
    Phrase(" -u ", rf"(?:docker login|ipmitool|sqlcmd) {ARGUMENTS}-u {USER}"),
    Phrase("sshpass", rf"sshpass -p ?[\"']?{_ANY_WORD}", NOBODY),
    Phrase("mysql", rf"mysql(?:dump)? (?:[^\s]{{1,64}}+ ){{0,8}}?-p[\"']?{_ANY_WORD}", NOBODY),
    Phrase("cv", r"cv[vc]2? (?:is )?(?P<secret>[0-9]{3,4})(?![0-9])"),
)
