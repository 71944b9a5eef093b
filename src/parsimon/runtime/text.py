"""Users' text, made safe to show."""

import unicodedata


def plain(text: str) -> str:
    """Text from a file, with anything that would steer a terminal spelt out."""
    return "".join(
        character.encode("unicode_escape").decode()
        if unicodedata.category(character) == "Cc"
        or unicodedata.bidirectional(character) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
        else character
        for character in text
    )
