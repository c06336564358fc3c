"""What every policy is: parameters, and a pure function from evidence to shares of traffic."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from adbandit.inference.evidence import Evidence
from adbandit.inference.tally import Shares


class Policy(BaseModel):
    """A rule for sharing traffic among ads. It holds no state of its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    needs_review: ClassVar[bool] = False
    """Whether the shares depend on a `Review` of the hourly counts."""

    name: str

    @abstractmethod
    def probabilities(self, evidence: Evidence) -> Shares:
        """Each ad's chance of being served: 0 unless it is live, and 1 in all if any is."""

    def allot(self, evidence: Evidence, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Draw `count` impressions in every run, and return how many each ad got."""
        return rng.multinomial(count, self.probabilities(evidence)) * evidence.live

    def __str__(self) -> str:
        """The form that `parse_policy` reads, without the parameters left at their defaults."""
        changed = self.model_dump(exclude={"name"}, exclude_defaults=True)
        settings = ",".join(f"{key}={value}".removesuffix(".0") for key, value in changed.items())
        return f"{self.name}:{settings}" if settings else self.name
