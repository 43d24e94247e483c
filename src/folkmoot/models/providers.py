"""What a provider is asked for; and where each OpenAI-compatible one is, and how it differs from the others."""

import re

from msgspec import Struct

from folkmoot.core import InputError, Price
from folkmoot.models.keys import read_key

MAX_TOKENS = "max_tokens"
MAX_COMPLETION_TOKENS = "max_completion_tokens"


class ModelSpec(Struct, frozen=True):
    """The model that a user wants of a provider, with the member's and the panel's settings."""

    name: str  # what follows `PROVIDER/`
    price: Price | None = None
    key_env: str | None = None
    endpoint: str | None = None
    concurrency: int | None = None
    ray: str | None = None

    @property
    def key(self) -> str | None:
        """The key in the variable that the user named for this member, if they named one."""
        if self.key_env is None:
            return None
        if key := read_key(self.key_env):
            return key
        option = "--key-env (`key_env` in Python)"
        if re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", self.key_env):
            raise InputError(f"The key variable {self.key_env} is not set. Set it, or name another with {option}.")
        raise InputError(f"{option} names no variable that is set. Give the variable's name, never the key itself.")


class Provider(Struct, frozen=True):
    """An OpenAI-compatible host. The defaults suit most."""

    name: str
    url: str = ""  # empty where each customer has their own
    key_variable: str | None = None
    hosted: bool = True  # it needs a key and charges for calls
    free: bool = False  # it never charges, even if it wants a key
    url_variable: str | None = None  # the provider's own name for `<NAME>_BASE_URL`; it may hold a bare host
    api_path: str = "/v1"  # what follows a bare host
    price_list: str | None = None  # its id in genai-prices
    prices: dict[str, Price] = {}  # by model, where it has no such list
    cap_field: str = MAX_TOKENS
    seed_field: str = "seed"
    counts_logprobs: bool = False  # `logprobs` is the number of rivals, not a switch
    stream_options: bool = True  # a stream reports usage only when asked to
    reasoning_apart: bool = False  # `completion_tokens` leaves out reasoning
    cuts_prompts: bool = False  # it answers a prompt that does not fit, after dropping part of it
    fields: dict[str, object] = {}  # sent unless the user sets them
    headers: dict[str, str] = {}
    concurrency: int = 64
    deadline: float = 900.0  # seconds for one attempt: the usual output cap at nine tokens a second


ANY_SERVER = Provider("server", hosted=False)

# A desktop server decodes a few requests at a time; the rest would only use up their deadline in its queue.
_DESKTOP = 4

_TABLE = (
    Provider(
        "openai", "https://api.openai.com/v1", "OPENAI_API_KEY", price_list="openai", cap_field=MAX_COMPLETION_TOKENS
    ),
    Provider(
        "azure",
        key_variable="AZURE_OPENAI_API_KEY",
        url_variable="AZURE_OPENAI_ENDPOINT",
        api_path="/openai/v1",
        price_list="azure",
        cap_field=MAX_COMPLETION_TOKENS,
    ),
    Provider(
        "anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        price_list="anthropic",
        headers={"anthropic-version": "2023-06-01"},
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        api_path="/v1beta/openai",
        price_list="google",
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        api_path="/api/v1",
        price_list="openrouter",
        # Left on, this removes the middle of a long prompt where an error would let us choose what goes.
        fields={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
    Provider("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", api_path="", price_list="deepseek"),
    Provider(
        "groq",
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        api_path="/openai/v1",
        price_list="groq",
        cap_field=MAX_COMPLETION_TOKENS,
    ),
    Provider("together", "https://api.together.ai/v1", "TOGETHER_API_KEY", price_list="together", counts_logprobs=True),
    Provider(
        "mistral",
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        price_list="mistral",
        seed_field="random_seed",
        stream_options=False,
    ),
    Provider(
        "xai",
        "https://api.x.ai/v1",
        "XAI_API_KEY",
        price_list="x-ai",
        cap_field=MAX_COMPLETION_TOKENS,
        reasoning_apart=True,
    ),
    Provider(
        "ollama",
        "http://localhost:11434/v1",
        "OLLAMA_API_KEY",
        hosted=False,
        free=True,
        url_variable="OLLAMA_HOST",
        cuts_prompts=True,
        concurrency=_DESKTOP,
    ),
    Provider("vllm", "http://localhost:8000/v1", "VLLM_API_KEY", hosted=False, free=True),
    Provider("llamacpp", "http://localhost:8080/v1", "LLAMACPP_API_KEY", hosted=False, free=True, concurrency=_DESKTOP),
    Provider(
        "lmstudio",
        "http://localhost:1234/v1",
        "LMSTUDIO_API_KEY",
        hosted=False,
        free=True,
        cuts_prompts=True,
        concurrency=_DESKTOP,
    ),
)

PROVIDERS = {provider.name: provider for provider in _TABLE}
