"""Models behind one protocol: providers and servers on the wire, the embedded engine, and recorded replies."""

from folkmoot.models.network import Connections, connections
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.providers import PROVIDERS, Provider
from folkmoot.models.specs import open_models
from folkmoot.models.status import Status, probe

__all__ = ["PROVIDERS", "Connections", "OpenAIChatModel", "Provider", "Status", "connections", "open_models", "probe"]
