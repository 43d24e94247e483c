"""Models behind one protocol: providers and servers on the wire, the embedded engine, and recorded replies."""

from folkmoot.models.keys import read_key
from folkmoot.models.network import Connections, is_loopback
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.providers import ANY_SERVER, PROVIDERS, ModelSpec, Provider
from folkmoot.models.specs import open_models, register_provider
from folkmoot.models.status import Status, probe

__all__ = [
    "ANY_SERVER",
    "PROVIDERS",
    "Connections",
    "ModelSpec",
    "OpenAIChatModel",
    "Provider",
    "Status",
    "is_loopback",
    "open_models",
    "probe",
    "read_key",
    "register_provider",
]
