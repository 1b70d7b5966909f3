"""`import exchangelab as xl`: its names, and what its results do."""

import inspect
import os
import pickle
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import exchangelab as xl
from analysis.arguments import Settings, described_in
from analysis.power import plan_power
from model_bots import registry
from tests.manual import ROOT

FUNCTIONS = [name for name in xl.__all__ if inspect.isfunction(getattr(xl, name))]
ANALYSES = ["pilot", "read", "effects", "fit", "strategies", "power", "recover"]
RESULTS = ["effects", "fit", "strategies", "power", "recover"]
OWN_MODELS = '''
import numpy as np

from model_bots import Model, Number, cooperate_with
from model_bots.automata import Tft


class Coin(Model):
    """Cooperates by chance."""

    name = "coin"
    games = ("ipd",)
    chance = Number("chance of cooperating", 0.5, search=(0.01, 0.99))

    def probabilities(self, noise):
        return cooperate_with(np.asarray(self.chance))


class Echo(Tft):
    """Does as it was done by."""

    name = "echo"
'''


def python(*arguments, folder, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One of each, made with a study's own models, which are then forgotten."""
    study = tmp_path_factory.mktemp("study")
    (study / "models").mkdir()
    (study / "models" / "own.py").write_text(OWN_MODELS)
    quick = {"effort": 0.1, "workers": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_models", registry.all_models())
        assert xl.load_models(study) == ["coin", "echo"]
        vary = {"stake": {"<b>$1</b>": {"payoffs": "5,3,1,0"}, "$2": {"payoffs": "5,4,1,0"}}}
        data = xl.read(xl.pilot("ipd", bots="coin(chance=0.7)", groups=4, rounds=10, vary=vary))
        return {
            "read": data,
            "effects": xl.effects(data),
            "fit": xl.fit(data, "coin", **quick),
            "strategies": xl.strategies(data, "ECHO,ALLC", draws=10),
            "power": xl.power("ipd", bots=["coin", "coin(chance=0.8)"], groups=6, rounds=5, studies=10, workers=1),
            "recover": xl.recover("ipd", "coin", groups=4, rounds=5, repeats=1, **quick),
        }


def test_the_command_gives_its_version(tmp_path):
    assert python("-m", "exchangelab", "--version", folder=tmp_path).stdout.split() == ["exchangelab", xl.__version__]


def test_a_pilot_and_a_plan_take_numpy_s_values():
    given = {"rounds": np.int64(3), "payoffs": np.array([5, 3, 1, 0]), "execution_noise": np.float64(0.1)}
    usual = {"rounds": 3, "payoffs": [5, 3, 1, 0], "execution_noise": 0.1}
    assert xl.pilot("ipd", bots="tft", groups=2, **given).equals(xl.pilot("ipd", bots="tft", groups=2, **usual))
    assert plan_power("ipd", effect=0.1, groups=range(4, 9, 4), **given).groups == (4, 8)


def test_a_design_prints_only_what_was_set():
    assert repr(xl.Design.read("ipd", {"rounds": 50})) == "Design(game='ipd', rounds=50)"


def test_the_import_loads_no_library_until_a_name_is_used(tmp_path):
    code = "import sys, exchangelab as xl; print(xl.__version__, 'fit' in dir(xl), 'numpy' in sys.modules)"
    assert python("-c", code, folder=tmp_path).stdout.split() == [xl.__version__, "True", "False"]
    assert not hasattr(xl, "fits")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_named_typed_and_described(name):
    function = getattr(xl, name)
    parameters = inspect.signature(function).parameters
    assert all(each.kind is not each.VAR_KEYWORD and each.annotation is not each.empty for each in parameters.values())
    if name in ANALYSES:
        assert list(described_in(inspect.getdoc(function))) == list(parameters)


def test_the_settings_are_the_design_s_and_a_misspelt_one_is_refused():
    assert Settings.__annotations__.keys() <= xl.Design.model_fields.keys()
    with pytest.raises(xl.InputError, match="Did you mean 'rounds'"):
        xl.pilot("ipd", round=5)
    with pytest.raises(xl.InputError, match="give a dict of factors"):
        xl.pilot("ipd", vary="continuation=0.5,0.75")


@pytest.mark.parametrize("name", ["read", *RESULTS])
def test_a_result_prints_briefly_and_shows_itself_in_a_notebook(results, name):
    assert 20 < len(repr(results[name])) < 1500
    cell = BeautifulSoup(results[name]._repr_html_(), "html.parser")
    assert cell.table.td
    assert name == "read" or cell.img["src"].startswith("data:image/svg+xml")
    assert "$1" not in [bold.text for bold in cell.find_all("b")]


def test_results_open_in_a_process_that_has_never_seen_the_study(results, tmp_path):
    (tmp_path / "results.pickle").write_bytes(pickle.dumps(results))
    code = f"""
import pickle
results = pickle.load(open("results.pickle", "rb"))
for name in {RESULTS}:
    results[name].write(name)
print(ascii(results))
"""
    done = python("-c", code, folder=tmp_path)
    assert done.stdout.strip() == ascii(results), done.stderr
    assert list(pd.read_csv(tmp_path / "fit" / "comparison.csv")["model"]) == list(results["fit"].comparison["model"])
    assert (tmp_path / "fit" / "populations" / "coin.json").exists()
    assert "Does as it was done by" in (tmp_path / "strategies" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", ["analysis.py", "games.py", "model_bots.py", "analysis/__init__.py"])
def test_a_file_that_hides_a_package_is_named_and_not_run(file, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('ran')")
    done = python("-c", "import exchangelab", folder=tmp_path)
    assert f"{tmp_path / file.partition('/')[0]} hides exchangelab's own package" in done.stderr
    assert not done.stdout


def test_a_script_is_told_to_rename_itself_but_a_folder_of_other_files_is_no_trouble(tmp_path):
    (tmp_path / "games").mkdir()
    (tmp_path / "analysis.py").write_text("import exchangelab as xl")
    assert "Rename it, for example to my_analysis.py" in python("analysis.py", folder=tmp_path).stderr
    (tmp_path / "analysis.py").rename(tmp_path / "my_analysis.py")
    assert python("my_analysis.py", folder=tmp_path).returncode == 0


def test_signs_that_a_windows_pipe_lacks_are_spelt_plainly(tmp_path):
    code = "import exchangelab.cli.main as cli; cli.app = lambda: print('−0.2 ≤ ń'); cli.main()"
    assert python("-c", code, folder=tmp_path, PYTHONIOENCODING="cp1252").stdout == "-0.2 <= \\u0144\n"


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_python_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run python docs/make_python_reference.py"
