"""Settings as text: YAML files and KEY=VALUE pairs, read alike by every command."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from cuefuse.errors import InputError

Config = dict[str, Any]

MAX_KILOBYTES, MAX_VALUES, MAX_DEPTH = 250, 100_000, 40
# These hold names and paths, in which `2024_06`, `007`, `1.10` and `no` are no numbers or truths.
_TEXT_KEYS = {"name", "images", "data", "w2c", "download_from", "exclude", "folder", "sheet"}
_TEXT_KEYS |= {"path", "label", "group", "split", "separator", "encoding", "corrections"}
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        pairs = node.value if isinstance(node, yaml.MappingNode) else ()
        for index, (key, value) in enumerate(pairs):
            is_text = isinstance(key, yaml.ScalarNode) and key.value in _TEXT_KEYS
            if is_text and isinstance(value, yaml.ScalarNode) and value.tag != f"{_TAG}null":
                node.value[index] = key, yaml.ScalarNode(f"{_TAG}str", value.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor(f"{_TAG}timestamp", lambda _, node: node.value)


def read_config(path: Path) -> Config:
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not an ordinary file")
        if path.stat().st_size > 1000 * MAX_KILOBYTES:
            raise ValueError(f"it is larger than the limit of {MAX_KILOBYTES} kB")
        config = _parsed(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the config {path}: {cause}.") from error
    if not isinstance(config, dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return config or {}


def read_pairs(pairs: Iterable[str]) -> Config:
    """Read `KEY=VALUE`s, in which a key may be `a.b` and a value is YAML."""
    config: Config = {}
    for keys, value in map(_pair, pairs):
        _put(config, keys, value)
    return config


def _put(config: Config, keys: list[str], value: Any) -> None:
    """The pairs are one document, so `a.b=1 a={c: 2}` gives `a` both."""
    first, *inner = keys
    if not (inner or (isinstance(value, dict) and value)):
        config[first] = value
        return
    if not isinstance(config.get(first), dict):
        config[first] = {}
    for below, each in [(inner, value)] if inner else (([k], v) for k, v in value.items()):
        _put(config[first], below, each)


def _pair(pair: str) -> tuple[list[str], Any]:
    key, equals, text = pair.partition("=")
    *outer, last = key.strip().split(".")
    # The keys of these sections have a dot of their own.
    if (
        outer[:1] == ["experiments"]
        and outer[2:3] in (["set"], ["sweep"], ["choose"])
        and outer[3:]
    ):
        outer, last = outer[:3], ".".join([*outer[3:], last])
    openers = ("[", "{", "'", '"') if last in ("split", "exclude") else ("'", '"')
    try:
        if not equals:
            raise ValueError("there is no =")
        is_text = last in _TEXT_KEYS and not text.startswith(openers)
        value = text if is_text and text not in ("", "~", "null") else _parsed(text)
    except ValueError as error:
        raise InputError(f"--config takes KEY=VALUE, not '{pair}': {error}.") from error
    return [*outer, last], value


def _parsed(text: str | bytes) -> Any:
    """Raise a ValueError with one line for any fault."""
    try:
        loader = _Loader(text)
        if (node := loader.get_single_node()) is None:
            return None
        _count_values(node, 0, {})
        return loader.construct_document(node)
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    except Exception as error:
        # A tag such as `!!int` can raise anything.
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {error.problem}" if mark else str(error)  # type: ignore[attr-defined]
        raise ValueError(" ".join(cause.split())) from error


def _count_values(node: yaml.Node, depth: int, counted: dict[int, int]) -> int:
    """Count what anchors would unfold to, and refuse what YAML would silently drop."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or an anchor holds itself")
    if node.tag in (f"{_TAG}binary", f"{_TAG}set", f"{_TAG}pairs", f"{_TAG}omap"):
        raise ValueError(f"line {node.start_mark.line + 1}: {node.tag} is not a setting's type")
    if id(node) not in counted and not isinstance(node, yaml.ScalarNode):
        inner = node.value if isinstance(node, yaml.SequenceNode) else _values(node)
        counted[id(node)] = 1 + sum(_count_values(each, depth + 1, counted) for each in inner)
        if counted[id(node)] > MAX_VALUES:
            raise ValueError(f"it unfolds to more than the limit of {MAX_VALUES:,} values")
    return counted.get(id(node), 1)


def _values(mapping: yaml.Node) -> list[yaml.Node]:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise ValueError(f"line {line}: a key must be plain text")
        if key.tag != f"{_TAG}merge":
            if key.value in lines:
                raise ValueError(
                    f"'{key.value}' is on lines {lines[key.value]} and {line}; join them"
                )
            key.tag, lines[key.value] = f"{_TAG}str", line
    return [value for _, value in mapping.value]
