"""Names that a sentence, a greeting or a signature marks. Phrases are written as `fold` leaves them."""

import re
from collections.abc import Iterator
from functools import partial

from regogate.privacy.detection.people import names
from regogate.privacy.detection.people.folding import fold
from regogate.privacy.detection.people.names import Evidence
from regogate.privacy.detection.people.search import Search, Span, either

_TITLE = either(r"""
    Mr Mrs Ms Mx Dr Prof MRS Mme Mlle Sra Srta Dra Dott Dott\.ssa Sig\.ra Avv Dhr Mevr dhr mevr Smt mr mrs
    Herrn? Frau Madame Monsieur Mademoiselle [Ss]enor(?:a|ita)? [Ss]enhora? [Ss]ignor[ae]? [Mm]evrouw [Mm]eneer
""")
# These are also nouns, verbs or abbreviations of other things.
_RANK = either(r"""
    Miss Sir Dame Lady Lord Doctor Professor Rev Reverend Capt Captain Sgt Sergeant Lt Judge Officer Nurse Detective
    Senator Rabbi Pastor Father Aunt Auntie Uncle Coach Pani Panie Sr Sig Ing Mgr Shri DR MR de~heer
""")
_GREETING = either(f"""
    hi hello hey hiya howdy dear dearest greetings good~(?:morning|afternoon|evening|day) welcome~back hi~there
    congratulations congrats happy~birthday bye goodbye
    hallo liebe[rs]? geehrter? guten~(?:tag|morgen|abend) moin servus bonjour bonsoir salut cher chere coucou
    hola estimad[oa] querid[oa] buen[oa]s~(?:dias|tardes|noches) ciao salve buongiorno buonasera gentile egregio
    car[oa] ola oi prezad[oa] bom~dia boa~(?:tarde|noite) beste hoi geachte lieve goede(?:morgen|middag)
    hej hejsan hei kaere kare kjare moi terve czesc witaj dzien~dobry szanown[ya] drog[ia] ahoj dobry~den
    vazen[ya] kedves szia tisztelt merhaba sayin {fold("привет здравствуйте уважаемый уважаемая")}
""")
_SIGN_OFF = either(f"""
    regards rgds sincerely faithfully yours yours~truly respectfully cordially cheers thanks thank~you thx
    thanks~(?:again|a~lot|so~much|in~advance) thank~you~(?:again|so~much|very~much) wishes all~the~best warmly take~care
    (?:talk|speak|you)~soon with~(?:love|gratitude|appreciation) grus(?:s?en?|s)? gruesse danke vielen~dank cordialement
    salutations amicalement amities bien~a~vous merci saludos? atentamente cordialmente gracias abrazo saluti grazie
    atenciosamente cumprimentos abracos? obrigad[oa] groet(?:en|jes)? bedankt halsningar hilsen mvh mfg terveisin kiitos
    pozdrawiam pozdrowienia powazaniem pozdravem udvozlettel {fold("уважением спасибо")}
""")
_INTRODUCTION = either(f"""
    my~(?:(?:full|first|last|maiden|middle|legal|given|family|real|new)~|sur|nick)?name(?:~is|'s|~was)
    (?:his|her)~(?:(?:full|first|last|maiden)~|sur)?name(?:~is|'s|~was)
    mein~name~ist ich~heiss?e je~m'appelle mon~nom~est me~llamo mi~nombre~es mi~chiamo mio~nome~e meu~nome~e
    me~chamo chamo-me mijn~naam~is ik~heet jag~heter jeg~hedder jeg~heter mitt~namn~ar nimeni~on nazywam~sie
    mam~na~imie jmenuji~se {fold("меня~зовут")}
""")
_PERSON = either("""
    son daughter wife husband spouse partner fiancee? (?:boy|girl)?friend mother father mom mum dad brother sister
    cousin aunt uncle niece nephew grand(?:son|daughter|mother|father|ma|pa) (?:mother|father|sister|brother)-in-law
    child kid baby boy girl man woman lady gentleman guy person someone colleague co-?worker boss neighbou?r
    roommate flatmate landlord landlady lawyer solicitor attorney accountant doctor physician therapist teacher
    patient passenger applicant candidate cardholder policyholder beneficiary
    sohn tochter kollege kollegin fils fille mari epouse collegue hij[oa] espos[oa] figli[oa] moglie marito filh[oa]
""")
_ROLE = either("""
    customer client employee manager supervisor assistant secretary director president ceo cto cfo founder engineer
    technician driver courier agent rep representative advis[eo]r consultant contact owner holder tenant guest student
    member user author writer artist singer actor actress player caller recipient buyer seller witness hire kunde kundin
""")
_ADDRESSING = either(rf"""
    (?:spoke|spoken|speak|speaking|talked|talk|talking|chatted|chatting)~(?:with|to) married~to call~me
    (?:(?:sur|nick)name|(?:first|last|full|maiden|family|given)~name)~(?:is|was) (?:under|in|by)~the~name(?:~of)?
    attn attention~of c/o fao z\.~?hd t\.a\.v nee signed~by on~behalf~of my~names~are your~name\?
    {_PERSON}(?:'s~name~is|,?~named|,?~called) {_ROLE}(?:'s~name~is|~named)
    (?:my|our|his|her|your|their|meine?|mon|ma|mi|mi[ao]|minha|meu)~(?:[a-z]+~)?{_PERSON}
""")
_SENT = either("""
    ship shipped send sent deliver delivered bill billed sold pay paid payable addressed assign assigned reassigned
    forward forwarded escalated? issued registered belongs belonging transfer transferred reply refund thanks kudos out
    according credits? wrote
""")
_DONE = either("""
    written created reported approved reviewed submitted requested contributed maintained authored prepared placed
    handled opened closed filed received owned booked ordered patch sent raised edited verified completed directed
""")
_MENTION = either(rf"""
    i'?m i~am this~is it's it~is name~is named known~as (?:thanks|thank~you)~for(?:~[a-z]+){{1,3}}
    (?:him|her|my)self~as (?:is|be|booked)~under goes~by ich~bin hier~(?:ist|spricht) je~suis soy sono ik~ben
    {_PERSON}(?:~is|~was)? {_ROLE}(?:~is|~was)? welcome sorry morning attention signed contacted ask asked tell told
    call called meet met ping thank thanked invited? e-?mail(?:ed)? remind cc cc'd introduce
    {_SENT}(?:~(?:it|this|them|that))?~to {_DONE}~by
    (?:meeting|appointment|interview|call|lunch|dinner|touch|check|checked|met|up|session)~with
    (?:e-?mail|message|call|letter|note|request|complaint|payment|heard|reply)~from
    (?:appointment|reservation|booking|order|refund|account|invoice|ticket|prescription|record|looking|ask|asking|asked)~for
    (?:copyright|\(c\))~[0-9][0-9,~-]*
""")
_PREPOSITION = either("[Bb]y [Ww]ith [Ff]rom [Tt]o [Ff]or of and as under von mit avec par con")
_VERB = either("""
    said says asked asks told replied called phoned emailed mentioned reported requested complained confirmed agreed
    explained wants wanted lives lived moved works joined signed paid ordered booked approved commented thinks
    was~born will~be has~been is~(?:a|an|our|my|the) here speaking from
""")
_BELONGING = either(rf"""
    {_PERSON} account address phone number e-?mail card order passport birthday house home office desk laptop manager
    request appointment booking payment refund salary contract ssn
""")

_BREAK = r"(?:\r?\n|<br ?/?>)"
_OPENING = r"(?:[\"(]|\*\*?|<(?:b|i|em|strong|span)>)?"
_SIGNATURE_END = re.compile(r"[ .!]{0,4}+(?:[\r\n\t,|(<\"'\x01\x02-]|\Z|from\b|at\b|for\b|[A-Z+0-9])")
_LEAD = re.compile(r"[\s~-]*+(?:\[[^\]]*+\] )?")
_STREET_BEFORE = re.compile(r"\d(?: [A-Z]\w++){1,3} \Z")
_HEADING_END = re.compile(r"[ .]{0,4}+(?:[\r\n,:]|\Z)")


def _after(evidence: Evidence, text: str, start: int, end: int) -> Iterator[Span]:
    return names.with_companions(text, names.read(text, end - 1, evidence))


def _after_title(evidence: Evidence, text: str, start: int, end: int) -> Iterator[Span]:
    # In `14 Larch Dr. Springfield` it is a street's type.
    if not (text.startswith(("Dr", "DR"), start) and _STREET_BEFORE.search(text, max(start - 40, 0), start)):
        yield from _after(evidence, text, start, end)


def _in_lower_case(evidence: Evidence, text: str, start: int, end: int) -> Iterator[Span]:
    span = names.read(text, end - 1, evidence, any_case=True)
    if span and (evidence > Evidence.SOME or names.starts_with_given_name(text, span)):
        yield *span, "person"


def _signature(evidence: Evidence, text: str, start: int, end: int) -> Iterator[Span]:
    span = names.read(text, end - 1, evidence)
    if span and not _SIGNATURE_END.match(text, span[1]):
        span = names.read(text, end - 1, Evidence.SOME)
    return names.with_companions(text, span)


def _before(evidence: Evidence, text: str, start: int, end: int) -> Iterator[Span]:
    """The match opens with the name's last letter."""
    return names.read_backwards(text, start + 1, evidence)


def _subject(text: str, start: int, end: int) -> Iterator[Span]:
    """Read who does something. Firms and programs do things too, so only a known given name counts."""
    last = text[start:end].replace("'", " ").index(" ")
    for span in names.read_backwards(text, start + last, Evidence.SOME):
        if names.starts_with_given_name(text, span[:2]):
            yield span


def _heading_a_line(text: str, start: int, end: int) -> Iterator[Span]:
    """Read a speaker in a transcript, someone who is spoken to, or a signature with no closing words."""
    place = lead.end() if (lead := _LEAD.match(text, start, end)) else start
    span = names.read(text, place, Evidence.SOME)
    if span and names.starts_with_given_name(text, span) and _HEADING_END.match(text, span[1]):
        yield *span, "person"


def _alone(text: str, start: int, end: int) -> Iterator[Span]:
    """Read a full name that has a line or an element to itself, as in a signature or on an envelope."""
    place = end - len(text[start:end].lstrip("\n\t >"))
    span = names.read(text, place, Evidence.SLIGHT)
    if span and span[1] >= end - 2:
        yield *span, "person"


SEARCHES = [
    Search(r"(?:^|\n|>)[ \t]*[A-Z][a-z-]+(?: [A-Za-z][A-Za-z.'-]*){1,3}\r?[\n<]", _alone),
    Search(
        rf"\b{_TITLE}(?:\. ?| )(?:(?:van|von|de|der|den|da|di|al|el)[ -])*[A-Z]",
        partial(_after_title, Evidence.CERTAIN),
    ),
    Search(rf"\b{_RANK}\.? [A-Z]", partial(_after_title, Evidence.STRONG)),
    Search(rf"\b(?i:{_INTRODUCTION}):? [\"']?[A-Z]", partial(_after, Evidence.CERTAIN)),
    Search(rf"\b(?i:{_INTRODUCTION}) [a-z]", partial(_in_lower_case, Evidence.STRONG)),
    Search(
        r"\b(?i:hi|hello|hey|dear|thanks|regards|cheers|i'?m|i am|this is|mrs?\.?|dr\.?),? [a-z]",
        partial(_in_lower_case, Evidence.SOME),
    ),
    Search(rf"\b(?i:{_GREETING}|{_ADDRESSING})[,:.]? {_OPENING}[A-Z]", partial(_after, Evidence.STRONG)),
    Search(rf"\b(?i:{_MENTION}),? {_OPENING}[A-Z]", partial(_after, Evidence.SOME)),
    Search(
        rf"\b{_PREPOSITION} [A-Z]",
        partial(_after, Evidence.SLIGHT),
    ),
    Search(
        rf"\b(?:(?i:{_SIGN_OFF})(?:,? |[,.!]? *(?:{_BREAK}[ >]*)+|[,.!]? -+ ?)"
        rf"|(?:Best|Love|BR|LG|VG|Signed),\s+|/s/ )(?:-+ ?)?{_OPENING}[A-Z]",
        partial(_signature, Evidence.STRONG),
    ),
    Search(r"[A-Za-z]\.?\"? (?:<|\[mailto:)[\w.+-]+@", partial(_before, Evidence.STRONG)),
    Search(
        r"[A-Za-z](?: \(|, | - | at )[\w.+-]+@|[A-Za-z] \((?:\+\d|(?i:dob|born|aged?|she/|he/|they/))",
        partial(_before, Evidence.SOME),
    ),
    Search(
        r"[A-Za-z] (?:wrote|writes|schrieb|a ecrit ?|escribio|ha scritto|escreveu|schreef|skrev):",
        partial(_before, Evidence.STRONG),
    ),
    Search(rf"[A-Z][a-z]+(?: {_VERB}|'s {_BELONGING})\b", _subject),
    Search(
        r"(?:^|\n)[ \t]*(?:\[[0-9: APM-]+\] )?[A-Z][a-z]+(?: [A-Z][a-z'-]+)?"
        r"(?:: [A-Za-z]|, (?:I|can|could|would|please|thanks|you|your|we|do|did|are|here|this|just)\b)"
        r"|(?:^|\s)(?:--?|~) ?\n?[A-Z][a-z]+(?: [A-Z][a-z.'-]*)*\r?(?:\n|$)",
        _heading_a_line,
    ),
]
