"""What a run and a published set have in common."""

from abc import abstractmethod
from collections.abc import Callable

import pandas as pd

from pqlab.display import ShownAsTable
from pqlab.errors import choose

TableMakers = dict[str, Callable[[], pd.DataFrame]]


class Results(ShownAsTable):
    name: str
    study: str
    is_published: bool

    def __init__(self) -> None:
        self._made: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        return list(self._makers())

    def table(self, name: str = "summary") -> pd.DataFrame:
        """One of `tables`. The frame is the caller's to change."""
        name = choose("table", name, self.tables)
        if name not in self._made:
            self._made[name] = self._makers()[name]()
        return self._made[name].copy(deep=False)

    @abstractmethod
    def trials(self) -> pd.DataFrame:
        """A row a trial, under the catalogue's names. A published cell is one row."""

    @abstractmethod
    def setup(self) -> dict[str, str]:
        """Hosts, path and implementations, in words."""

    @abstractmethod
    def provenance(self) -> str:
        """A sentence for captions: where these numbers came from."""

    def warnings(self) -> list[str]:
        """What a reader of these numbers should know, each with its remedy."""
        return []

    def overview(self) -> pd.DataFrame:
        rows = {"study": self.study, **self.setup(), "tables": ", ".join(self.tables)}
        return pd.DataFrame(
            rows.items(), columns=["published set" if self.is_published else "run", self.name]
        )

    def claim_rows(self) -> pd.DataFrame:
        """What the claims are judged on: a row a trial, with its `source` and `repetition`."""
        return self.trials()

    def headline(self) -> pd.DataFrame:
        """The part of the summary that fits a terminal."""
        return self.table("summary")

    @abstractmethod
    def _makers(self) -> TableMakers: ...

    def _labelled(self, table: pd.DataFrame, *labels: str) -> pd.DataFrame:
        """So that a table still says where it came from once it is a bare file."""
        first = self.trials().iloc[0]
        if "path" in labels:  # A 5G path means little without the kind of its RAN.
            labels = (*labels, "ran")
        return table.assign(**{label: first[label] for label in labels if label in first})
