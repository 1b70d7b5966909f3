"""What `pilot` and `fit` share when they call agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from games.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from exchangelab.agents.calls import Calls
    from model_bots.spec import Spec

CALLS_FILE = "calls.sqlite3"
MAX_CALLS, PARALLEL, MAX_PARALLEL = 1000, 8, 256
MaxCalls = Annotated[int, typer.Option(min=0, help="Stop after this many new calls.", rich_help_panel="Agents")]
Parallel = Annotated[
    int, typer.Option(min=1, max=MAX_PARALLEL, help="Calls to make side by side.", rich_help_panel="Agents")
]
CallSeconds = Annotated[
    float | None,
    typer.Option(min=0.1, help="The deadline of a call.", show_default="choice_seconds", rich_help_panel="Agents"),
]


@contextmanager
def calling(
    file: Path, max_calls: int, parallel: int, bar: "Callable[[int, int], None]", **options: Any
) -> "Iterator[Calls]":
    from exchangelab.agents.calls import Calls

    with Calls(file, max_calls, parallel, progress=bar, announce=partial(print, flush=True), **options) as calls:
        yield calls


def split_off(models: str | None) -> "tuple[str | None, list[Spec]]":
    """A list of models for `fit` without its agents, and those."""
    from analysis.fitting.candidates import BASELINES
    from model_bots.registry import all_agents
    from model_bots.spec import parse_specs, split_specs

    if models is None:
        return None, []
    texts = split_specs(models)
    called = [text for text in texts if text.partition("(")[0].lower() in all_agents()]
    specs = [spec for text in called for spec in parse_specs(text)]
    for spec in specs:
        if spec.estimated:
            raise InputError(f"{spec.model.name} is an agent, so its {spec.estimated[0]} cannot be fitted.")
    return ",".join(text for text in texts if text not in called) or BASELINES[0], specs


def summary_of(replies: "pd.DataFrame") -> str:
    outcomes = ", ".join(
        f"{count:,} {name.replace('_', ' ')}" for name, count in replies["outcome"].value_counts().items()
    )
    tokens = replies[["prompt_tokens", "reply_tokens"]].sum()
    counted = f" Tokens: {tokens.iloc[0]:,} in, {tokens.iloc[1]:,} out." if tokens.any() else ""
    return f"Replies of agents: {outcomes}.{counted}"
