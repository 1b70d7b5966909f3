"""Trying a session's own models and agents before it is created, in a process of their own."""

from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from exchangelab.agents.host import Host
from exchangelab.agents.seats import reported
from exchangelab.live.play.bots import Case, one_spec, play_briefly
from exchangelab.live.play.records import Hosted
from games.errors import InputError
from games.view import View
from model_bots.agent import Reply
from model_bots.llm import LanguageModel
from model_bots.population import Population
from model_bots.registry import FITTED, load_models, names_by_file, sources_of
from model_bots.spec import Spec
from model_bots.vetting import check_conduct

LOADING_SECONDS = 30
# What is slower than this is not refused, since deadlines deal with it.
CHECK_SECONDS = 4


class Tried(NamedTuple):
    hosted: dict[str, Hosted]  # By the text that names it
    sources: dict[str, str]


class _Step(NamedTuple):
    name: str
    text: str = ""
    seconds: float = LOADING_SECONDS

    def since(self, sent: dict[Any, int]) -> "_Step":
        return self


@dataclass
class _Trial:
    folder: Path
    cases: Sequence[Case]
    population: Population | None
    is_own: bool = False  # Someone is waiting for it, and it is brief.
    specs: dict[str, Spec] = field(default_factory=dict)

    def warm_up(self) -> None:
        pass

    def note(self, step: _Step) -> None:
        pass

    def answer(self, step: _Step) -> Any:
        case = None
        try:
            with reported():
                if step.name == "load":
                    load_models(self.folder, self._files())
                for case in self.cases:
                    if step.text in ("", case.text):
                        getattr(self, f"_{step.name}")(case)
        except InputError as error:
            return InputError(f"Setting {case.setting}: {error}" if case else str(error))
        return self._described() if step.name == "load" else None

    def _files(self) -> list[Path] | None:
        """Those that seem to define the bots, so that a file which hangs stops no other's session. None for all."""
        wanted = {case.text.partition("(")[0].strip().lower() for case in self.cases}
        if self.population and FITTED in wanted:
            wanted = (wanted - {FITTED}) | {self.population.model}
        files = {path: names for path, names in names_by_file(self.folder).items() if wanted.intersection(names)}
        return None if wanted.difference([LanguageModel.name], *files.values()) else list(files)

    def _load(self, case: Case) -> None:
        self.specs[case.text] = one_spec(case.text, case.block.game.name, self.population)
        self.specs[case.text].check_suits(case.block.game, case.level)

    def _play(self, case: Case) -> None:
        """An agent is made but not asked, since a call can cost money."""
        spec = self.specs[case.text]
        if spec.is_agent:
            identities = ["x"] * len(case.block.game.seats)
            spec.model(View.of_seat(case.block.terms(2), case.level, case.seat, identities).briefing, spec.values)
        else:
            play_briefly(spec, case)

    def _vet(self, case: Case) -> None:
        if not self.specs[case.text].is_agent:
            check_conduct(self.specs[case.text].model, case.block.game)

    def _described(self) -> Tried:
        hosted = {}
        for text, spec in self.specs.items():
            if spec.is_agent or sources_of([spec.model]):
                levels = {case.level for case in self.cases}
                values = {str(level): spec.model.defaults(level) | dict(spec.values) for level in levels}
                hosted[text] = Hosted(spec.model.name, spec.is_agent, spec.population is not None, _plain(values))
        return Tried(hosted, sources_of(spec.model for spec in self.specs.values()))


def _plain(values: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        level: {name: str(value) if isinstance(value, str) else float(value) for name, value in each.items()}
        for level, each in values.items()
    }


def try_out(
    folder: Path, cases: Sequence[Case], population: Population | None, megabytes: float, playing: bool = True
) -> Tried:
    """Refuse what cannot be loaded, cannot play, or fails at once."""
    texts = list(dict.fromkeys(case.text for case in cases))
    with closing(Host(_Trial(folder, cases, population), megabytes, str(folder))) as host:
        # The host allows a request twice its time.
        tried = host.submit(_Step("load", seconds=LOADING_SECONDS / 2)).result()
        if isinstance(tried, Reply):
            raise InputError(f"The files in {folder / 'models'} could not be loaded. {tried.detail}")
        if isinstance(tried, InputError):
            raise tried
        for name in ("play", "vet") if playing else ():
            futures = {text: host.submit(_Step(name, text)) for text in texts}
            done, _ = wait(futures.values(), CHECK_SECONDS)
            for text, future in futures.items():
                found = future.result() if future in done else None
                if isinstance(found, InputError):
                    raise found
                if isinstance(found, Reply) and name == "play":
                    raise InputError(f"{tried.hosted[text].model} failed when it was tried. {found.detail}")
    return tried
