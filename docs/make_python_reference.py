"""Write reference/python.md from the docstrings. Run it after changing one."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import exchangelab as xl
from analysis.arguments import Settings, described_in
from analysis.reporting import Result

PAGE = Path(__file__).parent / "reference" / "python.md"
ANALYSES = ("pilot", "read", "effects", "fit", "strategies", "power", "recover")
HELPERS = ("read_design", "load_models", "register", "Model", "InputError")
SETTINGS = Settings.__annotations__
OPENING = """\
# Python reference

<!-- Made from the docstrings by docs/make_python_reference.py. -->

These are the names in `import exchangelab as xl`, beside `xl.Design` and `xl.__version__`. `help(xl.fit)` also gives
each parameter's type. For examples, see [Python and notebooks](../how-to/python.md)."""


def page() -> str:
    parts = [OPENING]
    for name in ANALYSES:
        parts += _function(name, getattr(xl, name))
    parts += ["## Design settings", "[Settings](settings.md) explains each in full."]
    described = described_in(inspect.getdoc(xl.pilot))
    parts.append(_table(["Setting", "Meaning"], [[f"`{name}`", described[name]] for name in SETTINGS]))
    parts += ["## Results", "What `effects`, `fit`, `strategies`, `power` and `recover` return has these methods."]
    methods = {"summary()": Result.summary, "report()": Result.report, "write(folder)": Result.write}
    parts.append(_table(["Method", "Meaning"], [[f"`{call}`", _opening(each)] for call, each in methods.items()]))
    for name in HELPERS:
        helper = getattr(xl, name)
        parts += [f"## {name}", _opening(helper)] if inspect.isclass(helper) else _function(name, helper)
    return "\n\n".join(parts) + "\n"


def _function(name: str, function: Callable) -> list[str]:
    docstring, signature = inspect.getdoc(function), inspect.signature(function)
    described = described_in(docstring)
    positional = [each.name for each in signature.parameters.values() if each.kind is not each.KEYWORD_ONLY]
    if len(positional) < len(signature.parameters):
        positional.append("...")
    parts = [f"## {name}", f"`xl.{name}({', '.join(positional)})`", _opening(function)]
    # A function can have a parameter of its own with a setting's name, as `power` has `rounds`.
    shared = {each for each in SETTINGS if described.get(each) == get_args(SETTINGS[each])[1]}
    shared -= set(function.__kwdefaults__ or ())
    own = [each for each in signature.parameters if each in described and each not in shared]
    rows = [[f"`{each}`", _default(signature.parameters[each]), described[each]] for each in own]
    if len(own) < len(described):
        rows.append(["Others", "", "The [design settings](#design-settings)."])
    if rows:
        parts.append(_table(["Parameter", "Default", "Meaning"], rows))
    if returns := re.search(r"Returns\n-+\n(\S+)\n +(.*)", docstring):
        parts.append(f"**Returns** `{returns[1]}`. {returns[2]}")
    if attributes := described_in(inspect.getdoc(signature.return_annotation) or "", "Attributes"):
        parts.append(_table(["Attribute", "Meaning"], [[f"`{each}`", text] for each, text in attributes.items()]))
    return parts


def _opening(thing: object) -> str:
    return re.split(r"\n\n\w+\n-{3,}\n", inspect.getdoc(thing))[0]


def _default(parameter: inspect.Parameter) -> str:
    if parameter.default is parameter.empty:
        return "required"
    return "" if parameter.default in (None, ()) else f"`{parameter.default!r}`"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    lines.insert(1, "|---" * len(head) + "|")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
