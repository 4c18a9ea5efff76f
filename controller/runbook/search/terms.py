"""Text → the terms that the index holds and questions are matched by."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from itertools import chain, pairwise
from operator import add

import Stemmer

from runbook.search.memo import memo

MAX_WORD_BYTES = 48

STOP_WORDS = frozenset(
    """a an and are as at be been but by can could did do does for had has have how i if into is it
    its of on or s should so t than that the their them then there these they this those to was we
    were what when where which while who why will with would""".split()  # noqa: SIM905
) | {"am", "in", "our", "us"}

_SEPARATORS = bytes(
    byte if byte > 127 or byte == ord("_") or chr(byte).isalnum() else ord(" ")
    for byte in range(256)
)
_EMOJI = "\u2600-\u27bf\u2b50\U0001f1e6-\U0001faff"
_UNSPACED = f"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af{_EMOJI}"
# India's scripts write vowels as marks, which are no letters to a regex.
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_RUNS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[{_INDIC}])+)")
_IDENTIFIER_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# With the vowel marks of Hebrew and Arabic, which most writers leave out. Russian's short i stays.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]"
    "(?<![\u0418\u0438]\u0306)"
)
# "The", also after "and", "with", "like", "so" or "for". The stemmer misses some of these.
_ARABIC_ARTICLE = re.compile("^(?:[\u0648\u0628\u0643\u0641]?\u0627|\u0644)\u0644(?=..)")
_LANGUAGES = {"ARABIC": "arabic", "CYRILLIC": "russian", "DEVANAGARI": "hindi", "GREEK": "greek"}
_english = Stemmer.Stemmer("english", 0)
_stemmers = {script: Stemmer.Stemmer(language, 0) for script, language in _LANGUAGES.items()}
_stemming = threading.Lock()


def terms(text: str) -> set[str]:
    return set(chain.from_iterable(map(_word_terms, set(_words(text)))))


def terms_in_order(text: str) -> list[str]:
    return list(chain.from_iterable(map(_word_terms, _words(text))))


def terms_by_word(text: str) -> list[tuple[str, ...]]:
    """A word's own term comes before those of its parts. A stop word has none."""
    return list(map(_word_terms, _words(text)))


def own_terms(text: str) -> set[str]:
    """Those that it has in any case of its letters, which is not so of an identifier's parts."""
    by_word = terms_by_word(text)
    unspaced = {term for term in chain(*by_word) if (run := _RUNS.match(term)) and run[1]}
    return unspaced | {found[0] for found in by_word if found}


def pair_terms(text: str) -> list[str]:
    """A term for each two neighbouring words: theirs run together, as if written as one word."""
    words = [found[0] for found in map(_word_terms, _words(text)) if found and found[0].isalpha()]
    return list(map(add, words, words[1:]))


def _words(text: str) -> list[bytes]:
    # Bytes, because translating them is many times faster than a regex over the text.
    return text.encode(errors="replace").translate(_SEPARATORS).split()


@memo(150_000)
def _word_terms(word: bytes) -> tuple[str, ...]:
    if word.isalpha() and (word.islower() or word.istitle()):
        return _stem(word[:MAX_WORD_BYTES].decode().lower())
    if word.isdigit():
        return (word[:MAX_WORD_BYTES].decode(),)
    if word.isascii():
        return tuple(_spaced_terms(word.decode()))
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", word.decode()))
    found: list[str] = []
    for unspaced, spaced in _RUNS.findall(unicodedata.normalize("NFC", plain)):
        found += _spaced_terms(spaced) if spaced else [*unspaced, *map("".join, pairwise(unspaced))]
    return tuple(found)


def _spaced_terms(word: str) -> Iterator[str]:
    """The word and, for an identifier such as `getUserName` or `max_size`, its parts."""
    parts = [word.replace("_", "")[:MAX_WORD_BYTES]]
    if word.isascii() and len(word) <= MAX_WORD_BYTES:
        split = _IDENTIFIER_PARTS.findall(word)
        is_hash = len(split) > 3 and "_" not in word and not word.isalpha()
        if len(split) > 1 and not is_hash:
            parts += split
    for part in map(str.casefold, parts):
        yield from _stem(part)


def _stem(word: str) -> tuple[str, ...]:
    if not word or word in STOP_WORDS:
        return ()
    stemmer = _english
    if not word.isascii():
        stemmer = _stemmers.get(unicodedata.name(word[0], "").partition(" ")[0], _english)
        word = _ARABIC_ARTICLE.sub("", word)
    with _stemming:
        return (stemmer.stemWord(word) or word,)
