"""Words, tokens, sentences and paragraphs."""

import re
import unicodedata
from math import ceil

import regex
import sentencex

# Scripts that put no spaces between words: Han and kana, then Thai, Lao, Myanmar and Khmer.
_IDEOGRAPHS = "\u3005\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = _IDEOGRAPHS + _UNSPACED_LETTERS
_IDEOGRAPH, _UNSPACED_LETTER, _ANY_UNSPACED = (
    re.compile(f"[{s}]") for s in (_IDEOGRAPHS, _UNSPACED_LETTERS, _UNSPACED)
)
_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+"
_TOKEN = rf"(?V1){_LETTERS}(?:'{_LETTERS})*|[[\p{{L}}\p{{M}}]&&[{_UNSPACED}]]"
_SPACE_OR_NOT = bytes(ord(" " if chr(code).isspace() else "x") for code in range(256))


def word_count(text: str) -> int:
    """Words between spaces. In a script without spaces, two ideographs or four letters count as a word."""
    if text.isascii():
        # Several times faster than splitting, and every reply's prompt is counted.
        return (b" " + text.encode().translate(_SPACE_OR_NOT)).count(b" x")
    if not _ANY_UNSPACED.search(text):
        return len(text.split())
    spaced = sum(not _ANY_UNSPACED.search(word) for word in text.split())
    return spaced + ceil(len(_IDEOGRAPH.findall(text)) / 2 + len(_UNSPACED_LETTER.findall(text)) / 4)


def tokens(text: str) -> list[str]:
    """Case-folded runs of letters, with inner apostrophes. In a script without spaces each letter is a token."""
    return regex.findall(_TOKEN, unicodedata.normalize("NFC", text).casefold().replace("’", "'"))


def sentences(text: str, language: str = "en") -> list[str]:
    return [sentence.strip() for sentence in sentencex.segment(language, text) if sentence.strip()]


def paragraphs(text: str) -> list[str]:
    return [paragraph for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip()]
