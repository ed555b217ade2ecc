from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope

links += [
    Link("Work", 10, "Inbox", "inbox", "inbox:home", Scope.CONVERSE),
    Link("Work", 15, "Try it", "forum", "inbox:try_it", Scope.CONVERSE),
]
