"""Leaves the embedded engine out of an install on musl, where it has no wheel. No requirement marker can say that."""

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        on_musl = any(tag.startswith("musllinux") for tag in platform_tags())
        metadata["dependencies"] = self.config["dependencies"] + ([] if on_musl else [self.config["engine"]])
