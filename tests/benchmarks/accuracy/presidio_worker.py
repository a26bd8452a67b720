"""Run Presidio, in the benchmark's own environment. Reads a list of texts as JSON, and writes the findings in each."""

import json
import sys

import tldextract
from presidio_analyzer import AnalyzerEngine, predefined_recognizers

# Entities that correspond to none of our kinds, such as dates, are not asked for.
KINDS = {
    "CREDIT_CARD": "card",
    "EMAIL_ADDRESS": "email",
    "IBAN_CODE": "iban",
    "IP_ADDRESS": "ip",
    "LOCATION": "location",
    "MAC_ADDRESS": "mac",
    "PERSON": "person",
    "PHONE_NUMBER": "phone",
    "UK_NHS": "national_id",
    "URL": "url",
    "US_ITIN": "national_id",
    "US_SSN": "national_id",
}
# These are off by default, or on only for another language. The prose holds their ids, so they are switched on.
MORE_IDS = """
    AuMedicare AuTfn CaSin DeTaxId EsNie EsNif FiPersonalIdentityCode InAadhaar InPan ItFiscalCode KrRrn PlPesel
    SePersonnummer SgFin TrNationalId UkNino ZaIdNumber
"""
# Their weakest patterns match almost any long word or number, and are meant to be cut off by a threshold.
LEAST_SCORE = 0.1


def main() -> None:
    # Without this, the first e-mail address makes it download the list of public suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine, kinds = AnalyzerEngine(), dict(KINDS)
    for name in MORE_IDS.split():
        recognizer = getattr(predefined_recognizers, f"{name}Recognizer")(supported_language="en")
        engine.registry.add_recognizer(recognizer)
        kinds |= dict.fromkeys(recognizer.supported_entities, "national_id")

    def find(text: str) -> list[tuple[int, int, str]]:
        found = engine.analyze(text, "en", entities=list(kinds), score_threshold=LEAST_SCORE)
        return sorted({(hit.start, hit.end, kinds[hit.entity_type]) for hit in found})

    json.dump([find(text) for text in json.load(sys.stdin)], sys.stdout)


if __name__ == "__main__":
    main()
