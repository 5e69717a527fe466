"""Reads the spec's YAML, which has no aliases or tags, straight from libyaml's events.

`yaml.load` first builds a graph of nodes. For the spec that takes three times as long, and 20 MB.
"""

import sys
from collections.abc import Iterator
from typing import Any

import yaml


def load(text: bytes) -> Any:
    loader = yaml.CSafeLoader(text)
    while not isinstance(loader.get_event(), yaml.DocumentStartEvent):
        pass
    return next(_values(loader))


def _values(loader: yaml.CSafeLoader) -> Iterator[Any]:
    """Up to the end of the collection that they are in."""
    while not isinstance(event := loader.get_event(), yaml.CollectionEndEvent):
        if isinstance(event, yaml.ScalarEvent):
            yield _scalar(loader, event)
        elif isinstance(event, yaml.MappingStartEvent):
            values = _values(loader)
            yield dict(zip(values, values, strict=True))
        elif isinstance(event, yaml.SequenceStartEvent):
            yield list(_values(loader))
        else:
            raise yaml.YAMLError(f"Write the value out, or use $ref: {event}")


def _scalar(loader: Any, event: yaml.ScalarEvent) -> Any:
    tag = loader.resolve(yaml.ScalarNode, event.value, event.implicit)
    if tag == loader.DEFAULT_SCALAR_TAG:
        return sys.intern(event.value)
    return loader.construct_object(yaml.ScalarNode(tag, event.value))
