"""The names of columns: finding one however it is typed, and listing them."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+")


def folded(spelling: str) -> str:
    """Without letter case, doubled spaces, a full stop, or Unicode's variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split()).removesuffix(".")


def find(names: Sequence[str], name: str, kind: str = "column") -> str:
    """The column of that name, however it is typed, if that leaves no doubt."""
    if name in names:
        return name
    wanted = folded(name)
    alike = [other for other in names if folded(other) in (wanted, f"v{wanted}" * wanted.isdigit())]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The {kind}s are {some(names, 12)}."
    if kind == "column" and 2 * sum(bool(_NUMBER.fullmatch(n)) for n in names) > len(names):
        hint += " If a file's first row is data, give --no-header."
    raise ValueError(f"There is no {kind} {name!r}. {hint}")


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(number: float) -> str:
    """Six digits, or all of those before the point."""
    return f"{number:.0f}" if 1e6 <= abs(number) < 1e15 else f"{number:g}"
