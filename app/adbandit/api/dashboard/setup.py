"""What the dashboard must know of this installation."""

from inspect import getdoc

from typing_extensions import TypedDict

from adbandit.api.admin.access import Server, admin_router, role
from adbandit.policies import POLICIES

router = admin_router("/admin/dashboard", "Dashboard")


class PolicyChoice(TypedDict):
    summary: str
    defaults: dict[str, float]


class Setup(TypedDict):
    public_url: str | None
    default_policy: str
    policies: dict[str, PolicyChoice]


@router.get("/setup")
@role("viewer")
async def setup(server: Server) -> Setup:
    return {
        "public_url": server.settings.public_url,
        "default_policy": str(server.decider.default_policy),
        "policies": {
            name: {
                "summary": (getdoc(kind) or "").partition("\n")[0].replace("`", ""),
                "defaults": kind().model_dump(exclude={"name"}),
            }
            for name, kind in POLICIES.items()
        },
    }
