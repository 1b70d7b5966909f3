"""The manual's `sh` and `python` blocks run, page by page in an empty folder, and its links and lists are right."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from analysis.fitting.candidates import DEFAULT_MODELS
from exchangelab.cli.main import app
from games.trace import COLUMNS
from model_bots import registry
from model_bots.catalogue import lowest_level

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *kinds):
    found = re.findall(r"^ *```(\w+)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(kind, text) for kind, text in found if kind in kinds]


def commands(text):
    return [shlex.split(line.strip().removeprefix("$ ")) for line in text.replace("\\\n", " ").splitlines()]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")], ids=name_of)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_models", registry.all_models())
    variables = {}
    for kind, text in blocks(page, "sh", "python"):
        if file := re.match(r"# (study/\S+)\n", text):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(text, variables)
        else:
            for program, *arguments in commands(text):
                assert program == "exchangelab"
                assert not app(arguments, standalone_mode=False)
                assert "--out" not in arguments or Path(arguments[arguments.index("--out") + 1]).exists()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=name_of)
def test_commands_that_need_a_server_or_data_have_real_options(page):
    lines = [line for _, text in blocks(page, "console") for line in commands(text)]
    for _, name, *arguments in (line for line in lines if line[:1] == ["exchangelab"]):
        assert get_command(app).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file


def reference(name):
    return (ROOT / "docs" / "reference" / f"{name}.md").read_text(encoding="utf-8")


def test_the_reference_lists_every_model_column_and_command():
    for model in registry.BUILT_IN:
        [row] = [
            line
            for line in reference("models").splitlines()
            if f"`{model.name}`" in line.partition(" | ")[0] and line[0] == "|"
        ]
        assert f"`{lowest_level(model)}`" in row or ("As named" in row and str(lowest_level(model)) in model.name)
    assert all(f"`{column}`" in reference("trace") for column in COLUMNS)
    assert all(f"[`{name} " in reference("commands") for name in get_command(app).commands)
    assert ", ".join(f"`{name}`" for name in DEFAULT_MODELS["ipd"].split(", ")) in reference("fitting")
