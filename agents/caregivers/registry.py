"""The registry that resolves a scenario's `behaviour` to a class."""

from typing import Any

from firstwords.agents.caregivers import BUILT_IN_BEHAVIOURS
from firstwords.agents.plugins.registry import Registry
lazy from firstwords.agents.caregivers.adapter import adapt_behaviour
lazy from firstwords.agents.caregivers.behaviours import Behaviour
lazy from firstwords.agents.plugins.interface import validate_interface

_INTERFACE = {"speak": ("planned", "last")}


class _BehaviourRegistry(Registry):
    plugin_kind = "behaviour"
    entry_point_group = "firstwords.behaviours"
    built_in_loaders = BUILT_IN_BEHAVIOURS

    def to_plugin_class(self, plugin: Any, source_path: str) -> type[Behaviour]:
        validate_interface(plugin if isinstance(plugin, type) else type(plugin), _INTERFACE)
        if isinstance(plugin, type) and issubclass(plugin, Behaviour):
            return plugin
        return adapt_behaviour(plugin, source_path)


BEHAVIOURS = _BehaviourRegistry()
