"""What results of several kinds share."""

import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from mmlvision.results import tables
from mmlvision.results.shapes import Shape, Shapes


class Several(ABC):
    """One result for each of some kinds. It is as long as all together, and iterates over one after another."""

    @property
    @abstractmethod
    def _by_name(self) -> dict[str, Shapes]: ...

    @property
    def parts(self) -> tuple[Shapes, ...]:
        """The result of each kind, in order."""
        return tuple(self._by_name.values())

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[Shape]:
        return itertools.chain(*self.parts)

    def to_dict(self) -> dict[str, list[Any]]:
        """One table of all the shapes, led by a `kind` column. What a kind does not have is None."""
        parts = [{"kind": [shapes.kind] * len(shapes)} | shapes.to_dict() for shapes in self.parts]
        names = dict.fromkeys(itertools.chain(*parts))
        return {name: [cell for part in parts for cell in part.get(name, [None] * len(part["kind"]))] for name in names}

    def to_json(self, indent: int | None = None) -> str:
        """A JSON object with a list for each kind, under the name of its attribute. An infinite error is `null`."""
        return json.dumps({name: tables.records(it.to_dict()) for name, it in self._by_name.items()}, indent=indent)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.parts))

    def _repr_html_(self) -> str:
        return "".join(shapes._repr_html_() for shapes in self.parts)


def parts_of(result: Any, name: str) -> tuple[Shapes, ...]:
    """The results of one kind each in any result, one shape, or a list of these.

    In a list, single shapes of one result that follow each other become one slice of it.
    """
    if isinstance(result, Several):
        return result.parts
    if isinstance(result, Shapes):
        return (result,)
    if isinstance(result, Shape):
        return (result._shapes[[result._row]],)
    if isinstance(result, list | tuple):
        parts = list[Shapes]()
        for shapes, run in itertools.groupby(result, lambda each: each._shapes if isinstance(each, Shape) else None):
            own = list(run)
            if shapes is None:
                parts += (part for each in own for part in parts_of(each, name))
            else:
                parts.append(shapes[[each._row for each in own]])
        return tuple(parts)
    raise TypeError(f"{name} must be what a detect or fit function returned; got {type(result).__name__}")
