"""Changing some fields of a campaign or slot, and telling two versions of one apart."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic_core import to_json
from typing_extensions import TypedDict

from adbandit.catalog.campaign import MAX_ADS_PER_SLOT, Ad, Campaign
from adbandit.catalog.fields import Model
from adbandit.errors import FieldError

M = TypeVar("M", bound=Model)
Fields = dict[str, Any]


class Difference(TypedDict):
    """An ad is named by its id, as in `ads.spring.title`."""

    field: str
    old: Any
    new: Any


def patched(saved: M, patch: Mapping[str, Any]) -> M:
    """Each given field is replaced whole, and null unsets it. `ads` may also be patches by id."""
    fields = saved.model_dump(mode="json")
    if isinstance(saved, Campaign) and isinstance(patch.get("ads"), dict):
        patch = {**patch, "ads": _patched_ads(fields["ads"], patch["ads"])}
    return saved.model_validate(_merged(type(saved), fields, patch))


def changed_fields(before: Model, after: Model) -> list[str]:
    old, new = before.model_dump(mode="json"), after.model_dump(mode="json")
    return [name for name in old if _differ(old[name], new[name])]


def given_fields(record: Model) -> Fields:
    """The shortest JSON that reads back as the record."""
    fields = record.model_dump(mode="json", exclude_defaults=True)
    if "policy" in fields:
        # Its name is a default too.
        fields |= record.model_dump(mode="json", include={"policy"})
    return fields


def differences(before: Model | None, after: Model) -> list[Difference]:
    """For a new record, each field that it was given."""
    new = given_fields(after) if before is None else after.model_dump(mode="json")
    old = {} if before is None else before.model_dump(mode="json")
    found: list[Difference] = []
    for name in new:
        if name == "ads" and isinstance(after, Campaign):
            found += _ad_differences(before.ads if isinstance(before, Campaign) else [], after.ads)
        elif _differ(old.get(name), new[name]):
            found.append({"field": name, "old": old.get(name), "new": new[name]})
    return found


def _merged(model: type[Model], fields: Fields, patch: Mapping[str, Any]) -> Fields:
    """An unknown field stays even when it is null, so that it is refused."""
    known, merged = model.model_fields, {**fields, **patch}
    return {name: value for name, value in merged.items() if value is not None or name not in known}


def _patched_ads(ads: list[Fields], patches: Mapping[str, Any]) -> list[Fields]:
    if len(patches) > len(ads) + MAX_ADS_PER_SLOT:
        raise FieldError("ads", f"can have {MAX_ADS_PER_SLOT:,} entries at most")
    by_id = {ad["id"]: ad for ad in ads}
    for ad_id, patch in patches.items():
        if patch is None:
            by_id.pop(ad_id, None)
        elif not isinstance(patch, dict):
            raise FieldError(f"ads.{ad_id[:64]}", "must be the ad's fields, or null to remove it")
        elif patch.get("id", ad_id) != ad_id:
            raise FieldError(f"ads.{ad_id[:64]}.id", "cannot change; remove the ad and add another")
        else:
            by_id[ad_id] = _merged(Ad, by_id.get(ad_id, {"id": ad_id}), patch)
    return list(by_id.values())


def _ad_differences(before: list[Ad], after: list[Ad]) -> Iterator[Difference]:
    old, new = {ad.id: ad for ad in before}, {ad.id: ad for ad in after}
    for ad_id in old | new:
        if ad_id not in new:
            yield {"field": f"ads.{ad_id}", "old": given_fields(old[ad_id]), "new": None}
        elif ad_id not in old:
            yield {"field": f"ads.{ad_id}", "old": None, "new": given_fields(new[ad_id])}
        elif old[ad_id].model_dump_json() != new[ad_id].model_dump_json():
            for each in differences(old[ad_id], new[ad_id]):
                yield {**each, "field": f"ads.{ad_id}.{each['field']}"}
    if [id for id in old if id in new] != [id for id in new if id in old]:
        yield {"field": "ads", "old": list(old), "new": list(new)}


def _differ(old: Any, new: Any) -> bool:
    """Compared as JSON, where 1 is not true, and one instant written with two offsets differs."""
    if to_json(old) == to_json(new):  # Far quicker, and nearly always so.
        return False
    return old != new or json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)
