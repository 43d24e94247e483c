"""The members that a MALLM config names. Its keys live in these models, and nowhere else."""

import re
from collections.abc import Callable, Sequence
from itertools import cycle, islice

from msgspec.structs import replace

from folkmoot.core import InputError, Member, Model
from folkmoot.experiments.mallm.keys import NO_KEY, Config
from folkmoot.models import ANY_SERVER, PROVIDERS, OpenAIChatModel, open_models, read_key
from folkmoot.runs import MOST_MEMBERS

Adjust = Callable[[list[Member]], list[Member]]

_MALLM_PARAMS = {"max_tokens": 1024}


class Endpoints:
    """`models` take the place of every run's own; `adjust` may set prices, request fields and key variables."""

    def __init__(self, runs: Sequence[Config], models: Sequence[str], adjust: Adjust, concurrency: int | None) -> None:
        self._models = models
        specs = [*models, *(spec for run in runs for spec in (None if models else _main(run), _judge(run)) if spec)]
        specs = list(dict.fromkeys(specs))
        self._members = dict(zip(specs, adjust([Member(spec, params=_MALLM_PARAMS) for spec in specs]), strict=True))
        # The runs go at once, so the strictest of their limits holds for all.
        self._concurrency = min(run.concurrent_api_requests for run in runs) if concurrency is None else concurrency
        self._opened: dict[tuple[str, str | None], Model] = {}

    def members(self, run: Config) -> tuple[list[Member], int | None]:
        """Return the run's members, and the seat of a judge that is none of the panelists."""
        if self._models:
            members = [member for member, _ in open_models([self._members[spec] for spec in self._models])]
        else:
            members = [self._open(_main(run), run.api_key, "api_key")]
        if run.use_baseline:
            return members[:1], None
        size = max(len(run.agent_generators_list) or run.num_agents, run.num_neutral_agents, 1)
        members = list(islice(cycle(members), min(size, MOST_MEMBERS + 1)))
        if (judge := _judge(run)) is None:
            return members, None
        is_apart = run.judge_endpoint_url and (run.judge_endpoint_url != run.endpoint_url or _given(run.judge_api_key))
        key, name = (run.judge_api_key, "judge_api_key") if is_apart else (run.api_key, "api_key")
        return [*members, self._open(judge, key, name)], len(members)

    def _open(self, spec: str, key: str | None, key_name: str) -> Member:
        member = self._members[spec]
        if (spec, key) not in self._opened:
            self._opened[spec, key] = self._connect(member, _given(key), key_name)
        return replace(member, model=self._opened[spec, key])

    def _connect(self, member: Member, key: str | None, key_name: str) -> Model:
        [(_, plain)] = open_models([member], concurrency=self._concurrency)
        assert isinstance(plain, OpenAIChatModel)
        key = read_key(member.key_env) if member.key_env else key
        if key and not re.fullmatch(r"[!-~]+", key):
            raise InputError(f"{key_name} has a space, line break or non-ASCII character in it. Copy it again.")
        # Known by its address alone: a provider's variables in the environment must not send this key elsewhere.
        provider = next((known for known in PROVIDERS.values() if known.hosted and known.url == plain.url), ANY_SERVER)
        if provider.hosted and not key:
            cure = f"Give {key_name}, or --key-env {plain.model}={provider.key_variable}."
            raise InputError(f"{plain.url} needs a key. {cure}")
        return OpenAIChatModel(
            plain.model,
            plain.url,
            key,
            provider=provider,
            identity=member.endpoint and f"{plain.model}@{member.endpoint}",
            price=plain.price,
            concurrency=plain.concurrency,
            deadline=plain.deadline,
        )


def _given(key: str | None) -> str | None:
    return None if key is None or key.strip() in ("", NO_KEY) else key.strip()


def _main(run: Config) -> str:
    return f"{run.model_name}@{_url(run.endpoint_url)}"


def _judge(run: Config) -> str | None:
    if run.use_baseline or not (run.judge_intervention and (run.judge_endpoint_url or run.judge_model_name)):
        return None
    return f"{run.judge_model_name or run.model_name}@{_url(run.judge_endpoint_url or run.endpoint_url)}"


def _url(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise InputError("An endpoint's address does not start with http:// or https://. Add that.")
    return url
