"""`llm` against a mock endpoint: what it reads, how its replies are read, and what is kept."""

import itertools
import json
import re
import signal
from collections import Counter
from dataclasses import replace

import pytest

from analysis.importing import checked
from exchangelab.agents.plain_text import plain_text
from exchangelab.agents.questions import Question
from exchangelab.agents.reading import Reader
from exchangelab.live.monitor import overview
from exchangelab.live.play import controls
from exchangelab.live.play.programs import presentation_for
from exchangelab.live.web.texts import Texts
from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.rules import Terms
from games.view import View
from model_bots import Turn
from model_bots.llm import LanguageModel, action_in, chances_in
from model_bots.spec import Spec
from model_bots.story import Played, Start
from tests.agents.endpoint import completion, failure, prompt_of
from tests.live.harness import Server, eventually
from tests.live.leaks import assert_nothing_leaks
from tests.live.tabletop import Tabletop

KEY = "sk-a-key-for-the-tests"
BUTTONS = {1: "Circle", 0: "Square"}
BLOCKS = {"matches": 2, "practice": 1, "execution_noise": 0.3, "vary_within": {"act_cost": [0, 1]}}


@pytest.mark.parametrize(
    ("text", "action"),
    [
        *[(text, 1) for text in ("1", " **1.** ", "circle", "1: Circle", "Answer: 1", "Circle (1)")],
        *[(text, 0) for text in ("<think>\n1\n</think>2", "Circle paid 1 last time.\n\n2")],
        *[(text, None) for text in ("", "3", "12", "1 or 2", "1\n2", "Not Circle", "-1", "1.2")],
        *[(text, None) for text in ("1 Square", "1: Square")],
        ("My points so far: 2\nI will take Circle.", None),
        ("I have thought it over.\nChoice: 2\n---", 0),
    ],
)
def test_a_reply_counts_only_if_it_names_one_button(text, action):
    assert action_in(text, BUTTONS) == action


def test_a_reply_that_was_cut_off_counts_only_by_a_whole_line():
    assert [action_in(text, BUTTONS, cut_off=True) for text in ("1", "Rounds so far: 1")] == [1, None]


def test_token_probabilities_go_to_the_buttons_actions():
    assert chances_in([("1", 0.5), (" 1", 0.1), ("2", 0.2), ("I", 0.1)], [1, 0]) == pytest.approx([0.2, 0.6])
    assert chances_in([("1", 0.9), ("I", 0.02)], [0, 1]) == [0.9, 0.02]
    assert chances_in([("I", 0.9)], [0, 1]) is None


def turns_of_person(lab, tab):
    """What an agent would have been asked in this person's seat, before each round."""
    session, person, story = lab.session, tab.person, []
    for group in session.groups_of(person):
        story.append(session.start_of(group, person.seat))
        story += [Played(each.actions, each.intended[person.seat]) for each in session.history[group.number]]
    reader = Reader(presentation_for(session, person.arm), person.arrangement)
    question = Question(0, person.seat, Level.parse(person.level), story, 0, 30)
    before = [length for length, event in enumerate(story) if not isinstance(event, Start)]
    return [reader.turn(story, replace(question, length=length)) for length in before]


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize(
    ("game", "settings"), [("ipd", {"payoffs": "5,3,1,0/9,4,2,-3"}), ("network", {}), ("network", BLOCKS)]
)
def test_an_agent_reads_what_the_person_in_its_seat_did_and_no_more(game, settings, level):
    lab = Tabletop(game, level=str(level), **settings)
    people = [lab.consent() for _ in range(2 if game == "ipd" else 4)]
    instructions = Texts(lab.session, people[0]).instructions()
    tab, *_ = [lab.enter(person) for person in people]
    lab.play_out()
    turns = turns_of_person(lab, tab)
    assert turns[0].instructions == plain_text(instructions)
    for step, turn in enumerate(turns):
        assert_nothing_leaks(f"{turn.instructions}\n{turn.screen}\n{turn.question}", level)
        shown = [tab.results[earlier + 1]["cells"] for earlier in range(step)]
        lines = re.findall(r"^You(?! to )[\w ]*: .*\d.*", turn.screen, re.MULTILINE)
        read = [
            [re.sub(r", (your|their) points", "", part.partition(": ")[2]) for part in line.split(" | ")]
            for line in lines
        ]
        assert read == [list(map(plain_text, cells)) for cells in shown]
        assert list(turn.buttons) == tab.person.layout
    assert hasattr(turns[-1].history[0], "other_actions") == (level >= Level.EXPERIENTIAL)


def asked(endpoint, monkeypatch, seconds=60, **more):
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    briefing = View.of_seat(Terms(make_game("ipd")), Level.MINIMAL, 0).briefing
    values = {"model": "mock", "url": endpoint.url} | more
    turn = Turn(briefing, [], [], BUTTONS, "Instructions", "Screen", "Which?", seconds)
    return LanguageModel(briefing, values).move(turn)


def test_the_client_retries_what_may_pass_and_a_failure_is_named(endpoint, monkeypatch):
    answers = iter([lambda: failure(429), lambda: failure(503), endpoint.hang, lambda: "2"])
    endpoint.respond = lambda _: next(answers)()
    assert asked(endpoint, monkeypatch, timeout=2).action == 0
    assert KEY not in str(endpoint.requests) and "sk-for-openai" not in str(endpoint.requests)

    for answer, outcome in [
        (failure(429), "rate_limited"),
        (failure(400, f"{KEY} is odd"), "error"),
        (failure(401, f"{KEY[:12]}*** is wrong"), "error"),
        (failure(307), "error"),
        (completion(None, refusal="No."), "refused"),
        ((200, b"<html>"), "unreadable"),
        ((200, {"choices": []}), "unreadable"),
    ]:
        endpoint.respond = lambda _, answer=answer: answer
        reply = asked(endpoint, monkeypatch, key="MY_KEY")
        assert (reply.action, reply.outcome) == (None, outcome)
        assert KEY[:12] not in str(reply)
    assert {request["path"] for request in endpoint.requests} == {"/v1/chat/completions"}
    assert endpoint.requests[-1]["authorization"] == f"Bearer {KEY}"
    endpoint.respond = lambda _: endpoint.hang()
    assert asked(endpoint, monkeypatch, seconds=0.4).outcome == "late"


@pytest.mark.parametrize(
    "values", [{}, {"url": f"http://me:{KEY}@127.0.0.1/v1"}, {"url": "http://127.0.0.1", "key": KEY}]
)
def test_there_is_no_default_endpoint_and_no_key_in_a_design(values):
    with pytest.raises(InputError) as refusal:
        Spec.of("llm", model="mock", **values).check(make_game("ipd"), Level.MINIMAL)
    assert KEY not in str(refusal.value)


def test_buttons_alternate_slowness_is_reported_and_withdrawal_erases_prompts(endpoint):
    lab = Tabletop(seats=f"human,{endpoint.llm()}", level="cultural", identity="age", pacing=1, rounds=2)
    people = [lab.consent() for _ in range(4)]
    for person in people:
        person.identity, person.answers = "Under 25", {"strategy": "typed by hand"}
    tabs = [lab.enter(person) for person in people]
    lab.patient = False
    lab.wait(10)
    lab.now += 29
    lab.patient = True
    lab.play_out()
    assert "llm is too slow for the pacing to hide it: 4 of its 8" in overview(lab.session, lab.now)["failures"][0]
    agents = lab.table().query("seat == 'B'")
    assert Counter(zip(agents["layout"], agents["action"], strict=True)) == {("C,D", "C"): 4, ("D,C", "D"): 4}
    assert not re.search(r"typed by hand|id\d", str(endpoint.requests))
    lab.control(controls.withdraw, tabs[0].person)
    assert sorted(lab.table("replies")["prompt"].str.contains("Under 25")) == [False] * 2 + [True] * 6
    lab.lab.close()


def test_both_games_finish_truly_against_a_bad_endpoint_and_a_kill_repeats_no_answered_call(endpoint, tmp_path):
    scripts = {}

    def respond(request):
        steps = ["2", failure(500), "1", "Bananas", "Square" if request["model"] == "ipd" else "2", "hang"]
        steps += ["1", "?", "\0\ud800", completion(KEY, refusal=f"No, {KEY}"), failure(400, KEY)]
        step = next(scripts.setdefault(request["model"], itertools.chain(steps, itertools.repeat("1"))))
        request["hung"] = step == "hang"
        return endpoint.hang() if request["hung"] else step

    endpoint.respond = respond
    with Server(tmp_path / "study", MY_KEY=KEY) as server:
        sessions, players = {}, {}
        for game, others in (("ipd", ""), ("network", ",random,random")):
            seats = f"human,llm(model={game},url={endpoint.url},key=MY_KEY,timeout=600){others}"
            sessions[game] = server.session(
                f"{game}_descriptive", 1, seats=seats, bot="random", rounds=7, choice_seconds=600
            )
            [players[game]] = sessions[game].players(1)
            for number in (1, 2, 3, 4):
                players[game].choose(number)
            players[game].until(phase="wait", round=4)
        eventually(lambda: sum(request.get("hung", 0) for request in endpoint.requests) == 2, 120)
        server.kill()
        server.start()
        for game in sessions:
            players[game] = players[game].again()
            players[game].until(phase="choose", round=5)
        # The agents have had their turn in round 5, and the people have not.
        eventually(lambda: all(len(session.table("replies")) == 8 for session in sessions.values()), 120)
        server.kill()
        server.start()
        for game in sessions:
            players[game] = players[game].again()
            for number in (5, 6, 7):
                players[game].choose(number)
            players[game].until(phase="done")
        monitors = [session.monitor() for session in sessions.values()]
        assert all("1 refused, 1 error" in each["failures"][0] for each in monitors)

        demo = json.loads((server.folder / "private.env" / "secrets.json").read_text())["demo_key"]
        refused = server.admin().get(f"{server.url}/lab/try/{demo}/ipd", params={"bots": endpoint.llm()})
        assert "cannot name an agent" in refused.text
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)

    for game, session in sessions.items():
        trace, replies = checked(session.table()).trace, session.table("replies")
        agent = trace[trace["seat"] == "B"].set_index("round")
        assert list(agent["controller"]) == ["bot"] * 4 + ["timeout"] * 2 + ["bot"]
        assert list(agent["model"]) == ["llm"] * 4 + ["random"] * 2 + ["llm"]
        outcomes = "answered answered unreadable answered answered unreadable unreadable refused error answered"
        assert list(replies["outcome"]) == outcomes.split()
        buttons = agent["layout"][1].split(",")
        chosen = (agent["action"].astype(str) + " " + agent["target"].astype(str)).str.strip()
        assert list(chosen[[1, 2, 3, 4, 7]]) == [buttons[place] for place in (1, 0, 1, 0, 0)]
        assert players[game].points_seen()[-3:] == list(trace["payoff"][trace["seat"] == "A"][-3:])

        requests = [request for request in endpoint.requests if request["model"] == game]
        assert len(requests) == len(replies) + 2  # The one that failed with 500, and the one that hung
        assert json.loads(replies["prompt"].iloc[-1]) == requests[-1]["messages"]
        assert replies.iloc[0][["served_by", "prompt_tokens", "reply_tokens", "reply"]].tolist() == [
            "mock-2027",
            100,
            2,
            "2",
        ]
        assert_nothing_leaks("\n".join(map(prompt_of, requests)), Level.DESCRIPTIVE)
        assert KEY not in f"{trace.to_csv()}{replies.to_csv()}{monitors}{players[game].heard}{server.log.read_text()}"
