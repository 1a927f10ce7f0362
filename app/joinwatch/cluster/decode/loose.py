"""Reads JSON whose shape nobody enforces. A field of the wrong type reads as absent."""

from collections.abc import Iterator

from joinwatch.model.text import printable


class Loose:
    __slots__ = ("_value",)

    def __init__(self, value: object) -> None:
        self._value = value

    def __getitem__(self, key: str) -> "Loose":
        return Loose(self._value.get(key) if isinstance(self._value, dict) else None)

    def __iter__(self) -> Iterator["Loose"]:
        return map(Loose, self._value if isinstance(self._value, list) else ())

    @property
    def text(self) -> str:
        return printable(self._value, 500) if isinstance(self._value, str) else ""

    @property
    def number(self) -> int:
        return self._value if isinstance(self._value, int) else 0
