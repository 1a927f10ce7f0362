"""Reads YAML or JSON as kubectl does: the first document only, and tabs where Go allows them."""

import json
from collections.abc import Callable
from typing import Any

import yaml
from yaml.composer import Composer

# Go's parser is a port of libyaml. Python's own refuses a tab after a colon or a value.
_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Base):  # type: ignore[misc]
    # libyaml's composer would overflow the C stack on deep nesting.
    compose_document = Composer.compose_document
    compose_node = Composer.compose_node
    compose_scalar_node = Composer.compose_scalar_node
    compose_sequence_node = Composer.compose_sequence_node
    compose_mapping_node = Composer.compose_mapping_node

    def first_document(self) -> Any:
        self.anchors: dict[str, yaml.Node] = {}
        self.get_event()
        if self.check_event(yaml.StreamEndEvent):
            return None
        return self.construct_document(Composer.compose_document(self))


def _as_written(convert: Callable[[str], object]) -> Callable[[_Loader, yaml.Node], object]:
    """A name such as 0123, 1.10 or 2026-01-01 must not change its spelling."""

    def construct(loader: _Loader, node: yaml.Node) -> object:
        text = loader.construct_scalar(node)
        try:
            return value if str(value := convert(text)) == text else text
        except ValueError:
            return text

    return construct


for _tag, _convert in (("int", int), ("float", float), ("timestamp", str), ("value", str)):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_written(_convert))


def parse(data: bytes) -> Any:
    """Raises ValueError, with a message that quotes nothing: any line may hold a token."""
    try:
        try:
            return json.loads(data)
        except ValueError:
            return _Loader(data).first_document()
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    except (yaml.YAMLError, KeyError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"is not valid YAML{line}") from None
