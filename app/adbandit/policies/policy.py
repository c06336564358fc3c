"""What every policy is: parameters, and a pure function from evidence to shares of traffic."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from adbandit.inference.belief import Beta
from adbandit.inference.evidence import Evidence, State
from adbandit.inference.tally import Shares


class Policy(BaseModel):
    """A rule for sharing traffic among ads. Any state that it keeps comes with the evidence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    uses_model: ClassVar[bool] = False
    """Whether it chooses by the site's click model. The plan then places paced campaigns by it."""
    keeps_state: ClassVar[bool] = False
    """Whether `update` gives tables, which the service then stores."""

    name: str

    @abstractmethod
    def probabilities(self, evidence: Evidence) -> Shares:
        """Each ad's chance of being served: 0 unless it is live, and 1 in all if any is."""

    def update(self, evidence: Evidence) -> State:
        """Give the state that follows the evidence's own, now that its live ads have competed."""
        return ()

    def posterior(self, evidence: Evidence) -> Beta | None:
        """The policy's own view of the click rates, which reports then show for the model's."""
        return None

    def allot(self, evidence: Evidence, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Draw `count` impressions in every run, and return how many each ad got."""
        return rng.multinomial(count, self.probabilities(evidence)) * evidence.live

    def __str__(self) -> str:
        """The form that `parse_policy` reads, without the parameters left at their defaults."""
        changed = self.model_dump(exclude={"name"}, exclude_defaults=True)
        settings = ",".join(f"{key}={value}".removesuffix(".0") for key, value in changed.items())
        return f"{self.name}:{settings}" if settings else self.name
