"""Agents in `pilot` and `fit`."""

import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exchangelab as xl
from analysis.importing import read_traces
from analysis.pilot import pilot
from exchangelab.cli.main import app
from exchangelab.live.study import Study
from games.errors import InputError
from games.tables import write_table
from model_bots import Agent, registry
from tests.agents.endpoint import completion, failure, prompt_of


@pytest.fixture(autouse=True)
def _in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_models", dict(registry._models))
    Study("study").create()
    shutil.copy(Path(__file__).parent / "unruly.py", "study/models")


def run(line):
    app(line.split(), standalone_mode=False)


def test_an_agent_plays_a_pilot_as_the_model_with_its_rule_does():
    options = "--groups 4 --matches 3 --continuation 0.7 --execution-noise 0.2 --level cultural"
    run(f"pilot ipd --bots echo,random {options} --out agent.csv")
    run(f"pilot ipd --bots tit_for_tat,random {options} --out model.csv")
    moves = ["group", "match", "round", "seat", "action", "intended", "controller"]
    assert pd.read_csv("agent.csv")[moves].equals(pd.read_csv("model.csv")[moves])
    with pytest.raises(InputError, match="is an agent"):
        pilot("ipd", bots="echo", groups=1)


def test_an_agent_from_a_notebook_plays_in_python_and_is_asked_again_only_once_it_is_edited():
    def played(action, **options):
        @xl.register
        class Steady(Agent):
            name = "steady"

            def move(self, turn):
                return action

        trace = xl.pilot("ipd", bots="steady,random", rounds=2, **options)
        return list(trace["action"][trace["model"] == "steady"])

    assert played(0) == played(0, max_calls=0, replies="replies.csv") == ["C"] * 8
    assert list(pd.read_csv("replies.csv")["outcome"]) == ["answered"] * 8
    with pytest.raises(InputError, match="cap of 0 calls"):
        played(1, max_calls=0)


def test_a_pilot_says_what_it_needs_calls_side_by_side_stops_at_its_cap_and_goes_on(endpoint, capsys):
    together = threading.Barrier(4)

    def respond(request):
        if len(endpoint.requests) <= 4:
            together.wait(60)
        rounds = prompt_of(request).count("\nYou: ")
        return failure(400) if rounds == 2 else "Hm." if rounds == 1 and "could not" not in prompt_of(request) else "1"

    endpoint.respond = respond
    line = f"pilot network --bots {endpoint.llm()} --groups 2 --rounds 4 --out pilot.csv"
    with pytest.raises(InputError, match="cap of 10 calls"):
        run(f"{line} --max-calls 10")
    assert "up to 32 calls" in capsys.readouterr().out
    assert len(endpoint.requests) == 10
    run(line)
    assert len(endpoint.requests) == 32 + 8
    trace, replies = read_traces("pilot.csv").trace, pd.read_csv("pilot-replies.csv")
    assert list(trace["controller"] == "timeout") == list(trace["round"] == 3) == list(trace["model"] != "llm")
    assert replies["outcome"].value_counts().to_dict() == {"answered": 24, "unreadable": 8, "error": 8}
    own = trace[trace["round"] != 3].astype(str)
    assert list(own["action"] + " " + own["target"]) == [layout.split(",")[0] for layout in own["layout"]]
    assert own["action"].value_counts().to_dict() == {"reward": 12, "punish": 12}
    run(f"{line} --max-calls 0")
    assert read_traces("pilot.csv").trace.equals(trace)


def test_a_wrong_key_stops_a_pilot_and_is_not_remembered(endpoint):
    endpoint.respond = lambda _: failure(401)
    line = f"pilot ipd --bots {endpoint.llm()},random --rounds 30 --parallel 1 --out pilot.csv"
    with pytest.raises(InputError, match="Check the key"):
        run(line)
    assert len(endpoint.requests) == 10
    endpoint.respond = lambda _: "1"
    run(line.replace("30", "3"))
    assert set(pd.read_csv("pilot.csv")["controller"]) == {"bot"}


def test_fit_scores_an_llm_by_its_token_probabilities_once_and_lets_it_play(endpoint):
    def respond(request):
        """Tit for tat with a slip of 0.1, from the text alone. It spends half of its probability on chatter."""
        text = prompt_of(request)
        kind = re.search(r"You choose (\w+) \|.*You \+3", text)[1]
        wanted = [kind, *re.findall(r"Other participant: (\w+)", text)][-1]
        number, other = ("1", "2") if wanted == "Circle" else ("2", "1")
        return completion(number, {"Well": 0.5, number: 0.45, other: 0.05})

    endpoint.respond = respond
    data = pilot("ipd", bots="tit_for_tat(lapse=0.4)", payoffs="4,3,1,0", groups=3, rounds=6, seed=2)
    write_table(data, "data.csv")
    line = f"fit data.csv --models echo,{endpoint.llm()} --agent-repeats 2 --effort 0.1 --out fit"
    run(line)
    kind = (data["action"] == "C").to_numpy().reshape(3, 6, 2)
    expected = np.concatenate([np.ones((3, 1, 2), dtype=bool), kind[:, :-1, ::-1]], axis=1)
    loss = -np.log(np.where(kind == expected, 0.9, 0.1)).mean()
    losses = pd.read_csv("fit/comparison.csv").set_index("model")["log_loss"]
    assert [losses[endpoint.llm()], losses["echo"]] == pytest.approx([loss, loss])

    scoring = [prompt_of(request) for request in endpoint.requests if request.get("logprobs")]
    assert len(set(scoring)) == len(scoring) < len(data)
    assert len(endpoint.requests) - len(scoring) == 2 * len(data)
    checks = pd.read_csv("fit/falsification.csv").set_index(["model", "statistic"])
    assert list(checks.loc[endpoint.llm()].index) == list(checks.loc["random"].index)
    assert checks.loc[endpoint.llm()]["simulated"].iloc[0] == 1
    assert pd.read_csv("fit/replies.csv").query("model != 'echo'")["p_buttons"].dropna().to_numpy() == pytest.approx(
        0.5
    )
    run(f"{line} --max-calls 0")


def test_a_trace_that_names_an_endpoint_does_not_make_fit_call_it(endpoint):
    data = pilot("ipd", bots="random", groups=3, rounds=4).astype({"controller": str, "occupant": str})
    people = data["seat"] == "A"
    data.loc[people, ["controller", "occupant"]] = "human"
    data["model"] = np.where(people, "", "llm")
    data["parameters"] = np.where(people, "", f"model=mock,url={endpoint.url}")
    write_table(data, "data.csv")
    run("fit data.csv --models random --effort 0.1 --out fit")
    assert "cannot be simulated here" in Path("fit/report.html").read_text()
    assert not endpoint.requests
