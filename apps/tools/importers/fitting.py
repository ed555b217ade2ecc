"""Makes a described operation fit the limit on parameters, and warns of what that risks."""

from apps.tools.importers.drafts import Draft, Slot
from apps.tools.importers.names import is_amount
from konektor.services.limits import Limits

_AMOUNT_WARNING = (
    "This amount is optional, and leaving it out can mean all of it, such as a full refund. "
    "Check what the API does without it."
)


def warn_of_amounts(draft: Draft) -> None:
    for slot in draft.slots:
        is_flag = slot.parameter["type"] == "boolean"
        if slot.path and is_amount(str(slot.path[-1])) and not (slot.required or is_flag):
            slot.warning = _AMOUNT_WARNING


def fit_limit(draft: Draft, wanted: list[Slot], limits: Limits) -> None:
    asked = [slot for slot in draft.slots if slot.filled_by == "agent"]
    if len(asked) <= limits.parameters:
        return
    optional = [slot for slot in asked if not slot.required]
    room = limits.parameters - (len(asked) - len(optional))
    kept = [slot for slot in optional if slot in wanted][: max(room, 0)]
    for slot in optional:
        if slot not in kept:
            slot.filled_by = "omitted"
    draft.notes.append(
        f"It has {len(asked)} inputs and a tool may have {limits.parameters}, so the optional ones "
        "are left out. Tick those that you need."
    )
    draft.notes += [
        f"The optional amount ({slot.label}) is left out, which can mean all of it, such as a full "
        "refund."
        for slot in optional
        if slot.warning and slot.filled_by == "omitted"
    ]
