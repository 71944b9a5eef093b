"""Completing numpydoc docstrings from a glossary, so that a shared entry is written once."""

import re
from collections.abc import Callable
from typing import Any

_HEADING = re.compile(r"\n\n(?=[A-Z][\w ]*\n-{3,}\n)")
_ENTRY = re.compile(r"^\S.*(?:\n .*)*", re.MULTILINE)  # a line, and those indented below it
_PARAMETERS = "Parameters\n----------\n"
_ATTRIBUTES = "Attributes\n----------\n"


class Glossary:
    """Entries of the form ``name : type``, each with its description indented below it."""

    def __init__(self, text: str) -> None:
        self._entries = _by_name(text)

    def fill[Documented: Callable[..., Any]](self, documented: Documented) -> Documented:
        """Complete the docstring of a function or a class, in place.

        Parameters gets each one of the signature that it does not describe itself. In Attributes,
        a line of bare names is replaced by their entries.
        """
        if documented.__doc__ is None:  # as under python -OO
            return documented
        summary, *sections = _HEADING.split(documented.__doc__.rstrip())
        own = sections.pop(0) if sections and sections[0].startswith(_PARAMETERS) else ""
        parameters = self._parameters(_signature(documented), own.removeprefix(_PARAMETERS))
        parts = [summary, *parameters, *map(self._with_attributes, sections)]
        documented.__doc__ = "\n\n".join(parts) + "\n"
        return documented

    def _parameters(self, names: tuple[str, ...], text: str) -> list[str]:
        """The section, if there is one. A stray entry is kept, for the tests to find."""
        own = _by_name(text)
        shared = {name: self._entries.get(name, "") for name in names}
        entries = [entry for entry in (shared | own).values() if entry]
        return [_PARAMETERS + "\n".join(entries)] if entries else []

    def _with_attributes(self, section: str) -> str:
        if not section.startswith(_ATTRIBUTES):
            return section
        entries: list[str] = []
        for entry in _ENTRY.findall(section.removeprefix(_ATTRIBUTES)):
            entries += (
                [entry] if " : " in entry else map(self._entries.__getitem__, entry.split(", "))
            )
        return _ATTRIBUTES + "\n".join(entries)


def _by_name(text: str) -> dict[str, str]:
    return {entry.partition(" : ")[0]: entry for entry in _ENTRY.findall(text)}


def _signature(documented: Any) -> tuple[str, ...]:
    """The names of the parameters. `inspect.signature` would also evaluate their annotations."""
    function = vars(documented)["__init__"] if isinstance(documented, type) else documented
    code = function.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
