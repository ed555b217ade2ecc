"""How a call stands, in words for the model."""

from apps.activity.models import Call, CallStatus
from konektor.services import jsontext

IN_DOUBT = "outcome_unknown"  # The code of a code tool's call that waits on an unknown write.

_MEANINGS: dict[str, str] = {
    CallStatus.DRAFT: "A draft was left for the team. Nothing has been sent, and you may carry on.",
    CallStatus.WAITING: "This waits for a teammate's approval, and is not done. Do not ask again.",
    CallStatus.APPROVED: "A teammate approved this and it is about to be sent. Do not ask again.",
    CallStatus.SENDING: "This is being sent, and has no result yet.",
    CallStatus.UNKNOWN: (
        "It is not known whether this went through. Do not ask again, and do not say that it "
        "did or did not happen. Tell the customer that the team is checking."
    ),
    CallStatus.REJECTED: "This was declined, and nothing was done.",
    CallStatus.EXPIRED: "The request for approval expired, and nothing was done.",
    CallStatus.VOIDED: "This was withdrawn, and nothing was done.",
}


def report(call: Call) -> str:
    if call.status == CallStatus.SUCCEEDED:
        return _success(call)
    if call.code == "resent":
        return "A teammate is sending this again as a new request. Its outcome will follow."
    status = CallStatus.UNKNOWN if call.code == IN_DOUBT else call.status
    facts = {
        "status": status,
        "meaning": _MEANINGS.get(status),
        "code": call.code,
        "message": call.message,
        "reason": "" if call.code == "rule_denied" else call.reason,
        "note": call.note,
    }
    return jsontext.dumps({name: value for name, value in facts.items() if value})


def _success(call: Call) -> str:
    result = call.unmasked("result")
    if result is None or result == "":
        text = "It succeeded. The answer was empty."
    else:
        text = result if isinstance(result, str) else jsontext.dumps(result)
    return f"{text}\n\nNote: {call.note}" if call.note else text
