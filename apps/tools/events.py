from apps.activity.models import Call
from apps.tools.models import Approval, Tool
from apps.workspaces.outbox import Event

tools_changed = Event[list[Tool]]()  # Of one workspace. Deleted ones still have their ids.
card_opened = Event[Approval]()
card_changed = Event[Approval]()  # Still pending, or approved and now being sent.
card_closed = Event[Approval]()
call_finished = Event[Call]()
call_waiting = Event[Call]()  # It waits anew, at a moment when whoever asked is not there to see.
customer_identified = Event[tuple[Call, dict[str, str]]]()
