"""What a job does to each of its inputs. A task travels to the workers, and its reports come back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from mmlvision.cli.formats import Text
from mmlvision.cli.products import Product, Writer
from mmlvision.io.frames import Frame


class Report(NamedTuple):
    text: Text
    shapes: dict[str, int]  # how many of each kind
    products: dict[str, Writer | Exception]  # for each option: its file, or why that could not be made
    notes: dict[str, Any]  # for the journal
    sightings: Any = None  # of a picture whose shapes are followed: its rows wait for their ids


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    style: str
    targets: dict[Product, Path] = field(default_factory=dict)
    header: tuple[str, ...] = ()  # of a CSV that is being resumed
    inputs: ClassVar[str]  # what its files are called

    @staticmethod
    @abstractmethod
    def takes(file: str) -> bool:
        """Whether a file in a folder is an input."""

    @abstractmethod
    def frames(self, file: str, skipped: Container[int]) -> Iterator[Frame]: ...

    @abstractmethod
    def run(self, frame: Frame, threads: int = 1) -> Report: ...

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that decides its rows, in JSON's types."""

    @property
    def counted_kinds(self) -> list[str]:
        """The kinds that a summary counts even where there are none."""
        return []

    def products(self, frame: Frame, make: Callable[[str, str], Writer]) -> dict[str, Writer | Exception]:
        """`make` takes an option's name and a suffix. One that fails costs the frame nothing else."""
        made: dict[str, Writer | Exception] = {}
        for product, target in self.targets.items():
            try:
                made[product.name] = make(product.name, product.suffix_for(target, str(frame.source)))
            except Exception as error:
                made[product.name] = error
        return made
