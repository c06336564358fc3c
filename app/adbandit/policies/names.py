"""Every policy by name, as JSON or in the short form `ucb:c=0.3`."""

from typing import Annotated, get_args

from pydantic import Field, ValidationError

from adbandit.errors import UserError, describe
from adbandit.policies.classic_thompson import ClassicThompson
from adbandit.policies.epsilon_greedy import EpsilonGreedy
from adbandit.policies.even import Random
from adbandit.policies.gradient import Gradient
from adbandit.policies.softmax import Softmax
from adbandit.policies.thompson import Thompson
from adbandit.policies.ucb import Ucb

KnownPolicy = Thompson | ClassicThompson | Ucb | EpsilonGreedy | Softmax | Gradient | Random
AnyPolicy = Annotated[KnownPolicy, Field(discriminator="name")]
POLICIES: dict[str, type[KnownPolicy]] = {kind().name: kind for kind in get_args(KnownPolicy)}


def parse_policy(text: str) -> AnyPolicy:
    """Read `name` or `name:key=value,key=value`."""
    name, _, settings = (part.strip() for part in text.partition(":"))
    if name not in POLICIES:
        raise UserError(f"unknown policy {name!r}: choose from {', '.join(POLICIES)}")
    kind = POLICIES[name]
    known = [field for field in kind.model_fields if field != "name"]
    parameters: dict[str, str] = {}
    for setting in settings.split(",") if settings else ():
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise UserError(f"policy {text!r}: write each parameter as key=value, as in ucb:c=0.3")
        if key not in known:
            takes = " and ".join(known) or "no parameters"
            raise UserError(f"policy {text!r}: unknown parameter {key!r}; {name} takes {takes}")
        if key in parameters:
            raise UserError(f"policy {text!r}: {key} is given twice")
        parameters[key] = value
    try:
        return kind.model_validate(parameters)
    except ValidationError as error:
        raise UserError(f"policy {text!r}: {describe(error.errors())}") from None
