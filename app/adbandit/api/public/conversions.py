"""What a caller may say about a conversion."""

from hashlib import blake2b

from starlette.exceptions import HTTPException

from adbandit.api.admin.access import require_sender
from adbandit.api.public.models import FeedbackRequest
from adbandit.api.public.router import Caller
from adbandit.catalog.money import to_micros
from adbandit.catalog.revision import Revision
from adbandit.store.batch import Conversion


async def read_conversion(
    report: FeedbackRequest, revision: Revision, caller: Caller
) -> Conversion:
    """A visitor has the token too, so only the holder of a key can name an order or a value."""
    server, authorization = caller.server, caller.headers.get(b"authorization", b"")
    keyed = authorization[:6].lower() == b"bearer"
    if keyed:
        await require_sender(caller.app, authorization)
    elif report.value is not None or report.id is not None:
        raise HTTPException(
            401,
            "Authorization: `value` and `id` need `Bearer KEY`, as a visitor could make them up",
            {"www-authenticate": "Bearer"},
        )
    order = ""
    if report.id is not None:
        # Two advertisers may number their orders alike.
        booking = server.replica.catalog.bookings.get(revision.campaign_id)
        advertiser = booking.campaign.advertiser if booking else None
        order = blake2b(f"{advertiser or ''}\n{report.id}".encode(), digest_size=12).hexdigest()
    return Conversion(order, to_micros(report.value or 0), keyed, server.settings.conversion_window)
