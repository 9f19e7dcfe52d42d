"""Text as search terms: stemmed words, and character bigrams for scripts that do not space their words."""

import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

import regex
import Stemmer
from bm25s import stopwords

# The languages in Latin letters that are told apart, each by its commonest words. English wins a tie.
_STOP_WORDS = {"english": frozenset(stopwords.STOPWORDS_EN_PLUS)} | {
    language: frozenset(getattr(stopwords, f"STOPWORDS_{language.upper()}"))
    for language in (
        *("german", "french", "spanish", "portuguese", "italian"),
        *("dutch", "swedish", "norwegian", "danish", "turkish"),
    )
}
_OTHER_STOP_WORDS = frozenset((*stopwords.STOPWORDS_RUSSIAN, *stopwords.STOPWORDS_CHINESE, *stopwords.STOPWORDS_KOREAN))
# A Chinese bigram with one of these nearly always straddles two words.
_PARTICLES = frozenset("的了是我你您他她它们們吗嗎呢吧啊么麼这這那很也都就在不有着个個私")

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"([{_UNSPACED}]+)|(\p{{Hangul}}+)|([\w--[_{_UNSPACED}\p{{Hangul}}]]+)", regex.V1)
_SCRIPT = regex.compile(r"(?P<russian>\p{Cyrillic})|(?P<greek>\p{Greek})|(?P<arabic>\p{Arabic})|(?P<hindi>\p{Deva})")
_MACRO = regex.compile(r"\{\{[^{}]*\}\}(?:['’]s\b)?")


def without_macros(text: str) -> str:
    return _MACRO.sub("", text) if "{{" in text else text


def language_of(texts: Iterable[str]) -> str:
    """The language whose stemmer and stop words suit the texts' Latin words. Other scripts speak for themselves."""
    words = Counter(word for text in texts for _, _, word in _runs(text[:400]) if len(word) > 1)
    return max(_STOP_WORDS, key=lambda language: sum(words[word] for word in _STOP_WORDS[language]))


def is_english(text: str) -> bool:
    words = [word for _, _, word in _runs(text[:400])]
    common = sum(word in _STOP_WORDS["english"] for word in words)
    return 5 * common >= len(words) > 0 and language_of([text]) == "english"


def terms(text: str, language: str) -> Iterator[tuple[str, float]]:
    """Each term, with the share of a word that it stands for."""
    for unspaced, hangul, word in _runs(text):
        if word:
            if stem := _stem(word, language):
                yield stem, 1.0
        elif hangul:
            yield from _korean_terms(hangul)
        else:
            yield from _unspaced_terms(unspaced)


@cache
def everyday_terms(language: str) -> frozenset[str]:
    lists = tomllib.loads(Path(__file__).with_name("everyday.toml").read_text(encoding="utf-8"))
    stems = (term for term, _ in terms(f"{lists.get(language, '')} {lists['russian']}", language))
    return frozenset((*stems, *lists["unspaced"].split()))


def _runs(text: str) -> list[tuple[str, str, str]]:
    return _RUN.findall(unicodedata.normalize("NFKC", without_macros(text)).lower())


@lru_cache(maxsize=16384)
def _stem(word: str, language: str) -> str:
    if word in _STOP_WORDS[language] or word in _OTHER_STOP_WORDS:
        return ""
    script = _SCRIPT.match(word)
    # A stemmer must not be shared between threads, and making one costs no more than using it.
    return str(Stemmer.Stemmer((script and script.lastgroup) or language, 0).stemWord(word))


def _korean_terms(word: str) -> Iterator[tuple[str, float]]:
    """A Korean word begins with its stem, of one or two syllables, and goes on with particles and endings."""
    if word in _OTHER_STOP_WORDS:
        return
    if word[0] not in _OTHER_STOP_WORDS:
        yield word[0], 0.35
    for position, (first, second) in enumerate(pairwise(word)):
        yield first + second, 0.15 if position else 0.65


def _unspaced_terms(run: str) -> Iterator[tuple[str, float]]:
    # Many Chinese and Japanese words are one character long, and synonyms tend to share one.
    for character in run:
        if _is_han(character) and character not in _PARTICLES and character not in _OTHER_STOP_WORDS:
            yield character, 0.35
    for first, second in pairwise(run):
        bigram = first + second
        if first in _PARTICLES or second in _PARTICLES or bigram in _OTHER_STOP_WORDS:
            continue
        if _is_hiragana(first) or _is_hiragana(second):  # Mostly grammar.
            yield bigram, 0.1
        else:
            yield bigram, 0.5 if _is_han(first) else 0.35


def _is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff" or character >= "\U00020000"


def _is_hiragana(character: str) -> bool:
    return "\u3041" <= character <= "\u309f"
