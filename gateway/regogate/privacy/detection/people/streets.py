"""The shapes of a street with its house number. Patterns suit both `re` and RE2, and match folded text."""

from regogate.privacy.detection.people.search import either

NUMBER = r"(?:\d{1,5}[A-Za-z]\b|\d{1,6})(?:[-/]\d{1,4}[A-Za-z]?){0,2}(?: (?:bis|ter|1/2))?\b"
_LATE_NUMBER = rf"(?:(?i:no|nr|n|num|numero|d)[.:]?o? ?|#)?{NUMBER}"
# After any other word a full stop ends the sentence.
_SHORTENED = either("[A-Z] I+ St ST Ste Sta Sto Mt Ft Dr Prof Gen Jr Sr Sw Ks Av Chr")
_CAPITALISED = rf"(?:{_SHORTENED}\.|(?:[dl]')?(?:[A-Z]\.){{0,2}}[A-Z][A-Za-z'-]*)"
_LINK = either(
    "de del della delle dei degli di da das do dos du des la las le les los el al van von der den y e a of the am an im"
)
_WORD = rf"(?:{_CAPITALISED}|\d+(?:st|nd|rd|th|ST|ND|RD|TH))"
WORDS = rf"{_WORD}(?: (?:{_LINK} ){{0,2}}{_WORD}){{0,3}}"

# Street types of the US Postal Service, and of Britain, Ireland and the Commonwealth.
_PLAIN_TYPE = either(
    "street st avenue ave road rd boulevard blvd lane ln drive crescent terrace parkway pkwy highway hwy"
)
_SURE_TYPE = either("""
    alley aly av causeway cir cres crossroad ct court dr expressway expy freeway fwy gardens gdns grove heights hts mews
    motorway parade pde pl place plaza plz promenade quay skyway sq square str stravenue tce ter terr throughway
    alleyway roadway trafficway trl turnpike tpke viaduct wharf wynd esplanade marg nagar chowk byway driveway quays
""")
_DOUBTFUL_TYPE = either("""
    annex arcade bayou beach bend bluffs? bottom branch bridge brooks? burgs? bypass camp canyon cape centers? centre
    chase circles? circuit circus cliffs? close club commons? corners? course courts coves? creek crest crossing
    crossroads curve dale dam divide drives end estates? extensions? falls? ferry fields? flats? fords? forest forges?
    forks? fort garden gate gateway glens? greens? groves harbou?rs? haven hills? hollow inlet islands? isle junctions?
    keys? knolls? lakes? land landing lights? loaf locks? lodge loop mall manors? meadows? mills? mission mount
    mountains? neck orchard oval overpass parks? parkways pass passage path pike pines? plains? points? ports? prairie
    radial ramp ranch rapids? rest ridges? rise river roads route row rue run shoals? shores? springs? spurs? squares
    station stream streets summit trace track trail tunnel underpass unions? vale valleys? viaducts views? villages?
    ville vista walks? wall ways? wells? wy xing yard
    approach bank brae broadway cross loan path slope strand towers?
""")
_DIRECTION = r"(?: (?:[NS][EW]|[NSEW]|North|South|East|West)\b)?"
TYPE_LAST = rf"\b(?:{NUMBER},?|One) {WORDS} (?i:{_PLAIN_TYPE}|{_SURE_TYPE})\b{_DIRECTION}"
DOUBTFUL_TYPE_LAST = rf"\b{NUMBER},? {WORDS} (?i:{_DOUBTFUL_TYPE})\b{_DIRECTION}"
LOWER_CASE = (
    rf"\b{NUMBER},? (?:(?:[a-z][a-z'.]*|\d+(?:st|nd|rd|th)) ){{1,3}}(?:{_PLAIN_TYPE}|dr|ct|court|way|place|close)\b"
)

# German, Dutch, Nordic, Finnish and Baltic streets are mostly one word.
_ENDING = either(r"""
    stras?se str\.? gasse weg platz allee damm ufer chaussee steig pfad straat laan gracht plein kade singel dijk dreef
    steeg baan gatan gata gaten vagen vag granden grand torget stigen vej gade straede strade vanget veien vegen vei
    katu [a-z]{2}[naoius]tie kuja polku bulevardi [b-df-hk-nsz]ring braut svingen stien bakken kroken stredet vegur
    boulevard plassen
""")
_TYPE_WORD = either(r"""
    stras?se str\.? gasse weg platz allee damm ufer chaussee straat laan plein gata gatan gate vag vagen vej gade alle
    vei plads plass katu tie kuja polku utca u\. ut utja ter korut krt\. koz setany ulica cesta pot trg iela tanav tee
    mnt g\. gatve caddesi cad\. cd\. sokak sokagi sok\. sk\. bulvari street road avenue
""")
_ADJECTIVE = either(r"""
    Alte[rn]? Neue[rn]? Gross?er? Kleiner? Obere Untere Oude Nieuwe Stora Lilla Norra Sodra Vastra Ostra Sint St\.
""")
_COMPOUND = rf"(?:{_ADJECTIVE} )?[A-Z][A-Za-z.-]*[a-z-](?i:{_ENDING})"
ONE_WORD = rf"\b{_COMPOUND},? ?{_LATE_NUMBER}|\b{NUMBER},? {_COMPOUND}\b"
NUMBER_LAST = rf"\b{_CAPITALISED}(?: {_CAPITALISED})? (?i:{_TYPE_WORD}),? {_LATE_NUMBER}"

_TYPE_FIRST = either(r"""
    [Rr]ue RUE [Aa]venue [Bb]oulevard [Bb]d\.? [Cc]hemin [Ii]mpasse [Aa]llee [Qq]uai [Vv]iale [Pp]iazza(?:le)? P\.zza
    [Cc]orso [Vv]icolo [Ss]trada Contrada Borgo Largo [Cc]alle CALLE C/ C\. [Aa]venida [Aa]vda\.? Av\.? [Pp]aseo
    [Pp]laza Camino Carrer Carrera Carretera Ronda Rambla Pasaje Glorieta Callejon Calzada Cuesta Via VIA Urbanizacion
    Privada Prolongacion Cerrada Andador Circuito [Rr]ua R\. Travessa Praca Alameda Estrada Rodovia Ladeira Viela
    [Uu]l\. [Uu]lic[ae] [Uu]litsa [Aa]l\. [Aa]leja [Pp]l\. [Pp]lac [Oo]s\. [Nn]amesti [Nn]am\. [Tt]rida Trg Str\.
    Bulevardul Calea Soseaua Aleea Intrarea Jl\. Jln\.? Jalan Lorong Odos Leoforos [Pp]rospekt [Bb]ul\. pr\. pr-t pir\.
    nab\. Drumul Gg\. Cesta Ulica Parque Conjunto Quadra Beco Praia Vial Acceso Peatonal Passeig
""")
_FRENCH_TYPE = either(r"[Pp]lace [Rr]oute [Cc]ours [Pp]assage [Ss]quare [Mm]ontee [Rr]ang av\.?")
_NAME = rf"(?:{_LINK} ){{0,2}}(?:\d+ (?:de )?)?{WORDS}"
TYPE_FIRST = (
    rf"\b(?:{NUMBER},? (?:{_TYPE_FIRST}|{_FRENCH_TYPE}) {_NAME}"
    rf"|{_TYPE_FIRST} {_NAME},? (?:{_LATE_NUMBER}|(?i:s/n))"
    rf"|{NUMBER},? (?:rue|impasse|chemin|quai) (?:{_LINK} ){{0,2}}[a-z'-]+"
    r"|(?:Calle|Carrera|Avenida|Diagonal|Transversal|Cra\.|Cl\.) \d+[A-Z]? ?(?:#|No\.?) ?\d+[A-Z]? ?- ?\d+"
    rf"|{NUMBER} (?:(?:County|State|US|Old) )?(?:Highway|Hwy|Route|Road) \d+\b)"
)
_BOX = either(r"""
    p\.?~?o\.?~?box post~office~box gpo~box private~bag locked~bag postfach postbus postboks boite~postale
    case~postale apartado(?:~de~correos|~postal)? casella~postale caixa~postal skrytka~pocztowa
""")
BOX = (
    rf"\b(?i:{_BOX}) #?\d+\b"
    r"|\b(?i:psc|cmr|unit) \d+,? (?i:box) \d+\b"
    r"|\b[ADF]PO,? A[AEP] \d{5}\b"
)

UNNUMBERED = rf"{WORDS} (?i:{_PLAIN_TYPE}|{_SURE_TYPE}|way|close|row)\b|{_COMPOUND}\b|{_TYPE_FIRST} {_NAME}"
ANY = rf"(?:{NUMBER},? {WORDS}|{WORDS}(?: [a-z]{{3,20}}\.?)?,? {_LATE_NUMBER})"
"""A number beside capitalised words, which is a street only if something else says so."""

UNIT = (
    r"(?:(?i:apt|apartment|suite|ste|unit|flat|floor|fl|room|rm|bldg|building|studio|lot|app?t|apto|appartamento"
    r"|appartement|piso|puerta|depto|interno|int|piano|wohnung|whg|lgh|lok|bus|etage|bloco|sala|interior|edif|bl|sc|ap|kv|level|rd|h\.no)"
    r"\.?(?: ?#?\d{1,5}[A-Za-z]?|(?:\b| )#?[A-Z]\d{0,4})\b"
    r"|# ?\d{1,5}[A-Za-z]?\b|\d{1,2}(?:st|nd|rd|th) (?i:floor|fl)\b)"
)
