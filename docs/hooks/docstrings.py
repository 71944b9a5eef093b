"""Show docstrings and signatures as they are after import, which fills in their shared parts."""

import inspect
import re
from pkgutil import resolve_name

import griffe

_SEE_ALSO = re.compile(r"(?<=See Also\n--------\n)(?:.+\n)+")


class Imported(griffe.Extension):
    """Griffe reads the source, where a docstring lacks what the glossary adds."""

    def on_class(self, *, cls, **_):
        if _is_filled(cls):
            value = resolve_name(cls.path)
            _set_docstring(cls, value)
            if "__init__" not in cls.members:
                cls.set_member("__init__", griffe.Function("__init__", parameters=_written(value)))

    def on_function(self, *, func, **_):
        if _is_filled(func):
            _set_docstring(func, resolve_name(func.path))

    def on_package(self, *, pkg, **_):
        """The families load on first use, so no import statement names them."""
        module = pkg["families"]
        module.exports = resolve_name(module.path).__all__
        for name in module.exports:
            home = resolve_name(f"{module.path}:{name}").__module__
            module.set_member(name, griffe.Alias(name, f"{home}.{name}"))


def _is_filled(node):
    """Whether it has sections. The others are left alone, so their modules need no import."""
    return node.docstring and "\n---" in node.docstring.value


def _set_docstring(node, value):
    # Markdown would run the alternatives together, so each becomes an item of a list.
    text = _SEE_ALSO.sub(
        lambda found: re.sub(r"(?m)^(\S.*?) : ", r"- `\1`: ", found[0]), inspect.getdoc(value)
    )
    node.docstring.value = text.replace("::\n", ":\n")


def _written(cls):
    """The parameters of the ``__init__`` that a decorator wrote."""
    parameters = [griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)]
    for parameter in inspect.signature(cls).parameters.values():
        kind = griffe.ParameterKind[parameter.kind.name.lower()]
        default = None if parameter.default is parameter.empty else repr(parameter.default)
        parameters.append(griffe.Parameter(parameter.name, kind=kind, default=default))
    return griffe.Parameters(*parameters)
