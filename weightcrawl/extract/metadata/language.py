"""Language detection, for pages that declare no language."""

import re

# Characters of the text from which the sample is taken.
_MAX_TEXT_LENGTH = 4000
# Characters in the sample; the detector's time grows with it.
_SAMPLE_LENGTH = 1000
# The detector's confidence, from 0 to 1, below which the language is reported as unknown.
_MIN_CONFIDENCE = 0.6
# Occurrences of `_ENGLISH_STOP_WORDS` from which a sample is English without the detector.
_MIN_ENGLISH_WORD_COUNT = 4
# Share of CJK characters above which only they are sampled. It is low, because CJK text is
# compact, and often contains Latin names and code.
_CJK_SHARE_THRESHOLD = 0.1

_ENGLISH_STOP_WORDS = (" the ", " and ", " of ", " with ", " that ", " this ")
_IDENTIFIER = re.compile(r"(?<!\S)\S*?(?:[a-z][A-Z]|[a-z][._(][a-zA-Z]|\d)\S*")
_CJK_RUN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
# The detector returns ISO 639-3 codes, and pages declare ISO 639-1 codes.
_ISO_639_1_CODES = dict(
    pair.split(":")
    for pair in """afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh
    cym:cy dan:da deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr
    hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt
    mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:nb ori:or pan:pa pes:fa pol:pl por:pt ron:ro
    rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk
    tur:tr ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu""".split()
)


def detect_language(text: str) -> str | None:
    """Return the ISO 639-1 code of `text`, or None if it is too short or too mixed."""
    text = text[:_MAX_TEXT_LENGTH]
    sample = "" if text.isascii() else "".join(_CJK_RUN.findall(text))
    if len(sample) <= len(text) * _CJK_SHARE_THRESHOLD:
        # Long lines are prose. Short ones are labels, names and code.
        sample = " ".join(sorted(text.split("\n"), key=len, reverse=True))[:_SAMPLE_LENGTH]
        if sum(map(sample.count, _ENGLISH_STOP_WORDS)) >= _MIN_ENGLISH_WORD_COUNT:
            return "en"  # ten times as fast as the detector
        sample = _IDENTIFIER.sub("", sample)
    from turbohtml import detect  # imported late, since most pages declare their language

    result = detect.detect_language(sample[:_SAMPLE_LENGTH])
    if result.language is None or result.confidence < _MIN_CONFIDENCE:
        return None
    return _ISO_639_1_CODES.get(result.language, result.language)
