"""Users' text, made safe to show."""

import unicodedata

_REORDERING = ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")  # Unicode's bidirectional controls


def plain(text: str) -> str:
    """Text from a file, with anything that would steer a terminal spelt out."""
    return "".join(c.encode("unicode_escape").decode() if _steers(c) else c for c in text)


def _steers(character: str) -> bool:
    is_control = unicodedata.category(character) == "Cc"
    return is_control or unicodedata.bidirectional(character) in _REORDERING
