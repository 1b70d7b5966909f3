"""A language model behind an OpenAI-compatible endpoint."""

import asyncio
import json
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from ssl import create_default_context
from typing import Any
from urllib.parse import urlsplit

from games.errors import InputError
from games.rules import Game
from model_bots.agent import ANSWERED, ERROR, LATE, RATE_LIMITED, REFUSED, UNREADABLE, Agent, Reply, Turn
from model_bots.parameters import Number, Text, Value

# Higher numbers are several tokens, or share their first with a lower one.
MAX_SCORED_BUTTONS = 9
_TOP_TOKENS = 20  # The most that OpenAI lists
_RETRIES = 20  # With the client's growing waits, it is the deadline that ends them.
_MARGIN_SECONDS = 0.2  # To report the cause before the deadline does
_OPENAI_HOST, _OPENAI_KEY = "api.openai.com", "OPENAI_API_KEY"


class LanguageModel(Agent):
    """Reads the instructions and the screen, and names a button."""

    name = "llm"

    model = Text("the model's name at the endpoint")
    url = Text("the endpoint, such as https://api.openai.com/v1")
    key = Text("the environment variable that holds the key")
    temperature = Number("sampling temperature", 1, 0, 2)
    max_tokens = Number("the longest reply, reasoning included", 2000, 1, 100_000)
    timeout = Number("seconds after which a request is given up and sent again", 20, 0.1, 86_400)

    @classmethod
    def check(cls, values: Mapping[str, Value], game: Game) -> None:
        """No message repeats a value, which could be a key."""
        if not (values["model"] and re.fullmatch(r"https?://[^\s@?#/]+[^\s@?#]*", str(values["url"]))):
            raise InputError(
                "llm needs a model and a url with no password or query, as in "
                "llm(model=gpt-4.1,url=https://api.openai.com/v1)."
            )
        if not re.fullmatch(r"([A-Z][A-Z0-9_]*)?", str(values["key"])):
            raise InputError("llm's key is the name of an environment variable, such as MY_KEY, and never the key.")

    def start(self) -> None:
        if not find_spec("openai"):
            raise InputError('llm needs the OpenAI client. Install it with: pip install "exchangelab[llm]"')
        # OpenAI's key must not go to anyone else unasked.
        variable = self.key or (_OPENAI_KEY if urlsplit(self.url).hostname == _OPENAI_HOST else "")
        self._secret = os.environ.get(variable, "").strip()
        if variable and not self._secret:
            raise InputError("llm finds no key. Set the variable that `key` names, or OPENAI_API_KEY for OpenAI.")

    def move(self, turn: Turn) -> Reply:
        def read(choice: Any, reply: Reply) -> Reply:
            if choice.message.refusal or choice.finish_reason == "content_filter":
                return replace(reply, outcome=REFUSED, text=str(choice.message.refusal or reply.text))
            cut_off = choice.finish_reason == "length"
            action = action_in(reply.text, turn.buttons, cut_off)
            if action is None:
                detail = "The reply was cut off at max_tokens." if cut_off else ""
                return replace(reply, outcome=UNREADABLE, detail=detail)
            return replace(reply, action=action)

        return self._call(turn, read, temperature=self.temperature, max_completion_tokens=int(self.max_tokens))

    def chances(self, turn: Turn) -> Reply:
        if len(turn.buttons) > MAX_SCORED_BUTTONS:
            raise InputError(f"llm is scored by one token, so on at most {MAX_SCORED_BUTTONS} buttons.")

        def read(choice: Any, reply: Reply) -> Reply:
            if not (choice.logprobs and choice.logprobs.content and choice.logprobs.content[0].top_logprobs):
                return replace(reply, outcome=ERROR, detail="The endpoint gives no token probabilities.")
            listed = [(each.token, math.exp(each.logprob)) for each in choice.logprobs.content[0].top_logprobs]
            chances = chances_in(listed, list(turn.buttons))
            return replace(reply, chances=chances, outcome=ANSWERED if chances else UNREADABLE)

        return self._call(turn, read, temperature=1, max_completion_tokens=1, logprobs=True, top_logprobs=_TOP_TOKENS)

    def _call(self, turn: Turn, read: Callable[[Any, Reply], Reply], **options: Any) -> Reply:
        messages = [
            {"role": "system", "content": turn.instructions},
            {"role": "user", "content": f"{turn.screen}\n\n{turn.question}"},
        ]
        reply = asyncio.run(self._request(messages, turn.seconds - _MARGIN_SECONDS, read, options))
        return replace(
            reply,
            prompt=json.dumps(messages, ensure_ascii=False),
            text=self._without_key(reply.text),
            detail=self._without_key(reply.detail),
            served_by=self._without_key(reply.served_by),
        )

    async def _request(
        self, messages: list[Any], seconds: float, read: Callable[[Any, Reply], Reply], options: dict[str, Any]
    ) -> Reply:
        """The client itself retries lost connections, timeouts, rate limits and the server's errors."""
        import openai

        statuses: list[int] = []

        async def note(response: Any) -> None:
            statuses.append(response.status_code)

        # A redirect would take the prompt to an endpoint that the design does not name.
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False, event_hooks={"response": [note]}, verify=_tls())
        settings: dict[str, Any] = {"base_url": self.url, "timeout": self.timeout, "max_retries": _RETRIES}
        try:
            async with (
                asyncio.timeout(seconds),
                openai.AsyncOpenAI(api_key=self._secret or "none", http_client=http, **settings) as client,
            ):
                response = await client.chat.completions.create(model=self.model, messages=messages, **options)
            choice, usage = response.choices[0], response.usage
            reply = Reply(text=str(choice.message.content or ""), served_by=str(response.model or ""))
            if usage:
                reply = replace(reply, prompt_tokens=usage.prompt_tokens, reply_tokens=usage.completion_tokens)
            return read(choice, reply)
        except openai.APIStatusError as error:
            # A provider's message on a wrong key quotes a part of it.
            about_key = isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError)
            return _failure(error.status_code, "Check the key." if about_key else error.message)
        except (TimeoutError, openai.APIConnectionError):
            if statuses and statuses[-1] != 200:
                return _failure(statuses[-1], f"It was tried {len(statuses)} times before the deadline.")
            return Reply(outcome=LATE, detail="The endpoint was too slow, or could not be reached.")
        except (AttributeError, LookupError, TypeError, ValueError, openai.APIError):
            return Reply(outcome=UNREADABLE, detail="The endpoint's answer is no chat completion.")

    def _without_key(self, text: str) -> str:
        return text.replace(self._secret, "[key]") if self._secret else text


# Reading the trusted certificates takes longer than a local model's reply.
_tls = cache(create_default_context)


def _failure(status: int, detail: str) -> Reply:
    return Reply(outcome=RATE_LIMITED if status == 429 else ERROR, detail=f"HTTP {status}. {detail}")


def action_in(text: str, buttons: Mapping[int, str], cut_off: bool = False) -> int | None:
    """The one button that lines of the text name and nothing else, by number, label or both.

    A name after a colon is an answer only at the end of a finished reply, since "Points so far: 2" is none.
    A sentence is not searched for names: "not Circle" would be read as Circle.
    """
    actions = {}
    for number, (action, label) in enumerate(buttons.items(), 1):
        for name in (label, f"{number} {label}", f"{label} {number}"):
            actions[_words(name)] = action
    actions |= {str(number): action for number, action in enumerate(buttons, 1)}
    actions.pop("", None)
    lines = [line for line in text.rpartition("</think>")[2].splitlines() if _words(line)]
    named, answered = set(), False
    for number, line in enumerate(lines, 1):
        before_colon, _, after_colon = map(_words, line.rpartition(":"))
        if (words := _words(line)) in actions:
            named.add(actions[words])
            answered = True
        elif after_colon in actions:
            # One button's number with another's label names two.
            named.update(actions[name] for name in (before_colon, after_colon) if name in actions)
            answered |= number == len(lines) and not cut_off
    return named.pop() if answered and len(named) == 1 else None


def _words(text: str) -> str:
    """A sign stays with its number, so that points are not taken for a button."""
    return " ".join(re.findall(r"[+−-]\d+|\w+", text.casefold()))


def chances_in(tokens: list[tuple[str, float]], actions: list[int]) -> list[float] | None:
    """By action, from the likeliest first tokens. A button that is not among them gets the most that it could have."""
    found = [
        sum(chance for token, chance in tokens if token.strip() == str(number)) for number in range(1, len(actions) + 1)
    ]
    if not any(found):
        return None
    listed = [chance for _, chance in tokens]
    unlisted = min(*listed, max(0.0, 1 - sum(listed)) / max(1, found.count(0)))
    return [chance or unlisted for _, chance in sorted(zip(actions, found, strict=True))]
