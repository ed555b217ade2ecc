"""Every fixed sentence that a visitor can see or hear. A shop can reword each."""

from typing import NamedTuple

LONGEST_TEXT = 300


class Text(NamedTuple):
    label: str
    default: str


GROUPS = {
    "Welcome": {
        "title": Text("Title", "Chat with us"),
        "greeting": Text("Greeting", "Hello! How can we help?"),
        "placeholder": Text("Placeholder", "Write a message"),
    },
    "Buttons and names": {
        "open": Text("Open button", "Chat"),
        "close": Text("Close button", "Close the chat"),
        "send": Text("Send button", "Send"),
        "start_again": Text("New conversation button", "New conversation"),
        "leave": Text("Asked before that", "Start again? You will not see this one any more."),
        "unread": Text("A reply has come", "New reply"),
        "visitor": Text("The visitor's name", "You"),
        "team": Text("Your team's name", "Our team"),
    },
    "Waiting": {
        "sending": Text("A message is on its way", "Sending…"),
        "typing": Text("The agent is answering", "Writing a reply…"),
        "waiting": Text("A card waits for approval", "Waiting for our team to confirm"),
        "with_team": Text("Your team has the conversation", "Our team will reply here"),
        "closed": Text("It was closed", "This conversation is closed. Write to open it again."),
    },
    "Errors": {
        "offline": Text("The connection dropped", "No connection. Trying again…"),
        "too_fast": Text("Too many messages", "Too many messages. Please try again later."),
        "too_long": Text("A message is too long", "That message is too long. Please shorten it."),
        "signed_out": Text("The sign-in ran out", "Your sign-in has run out. Reload the page."),
        "unavailable": Text("Any other fault", "The chat is not available. Please try later."),
    },
}
TEXTS = {name: text for group in GROUPS.values() for name, text in group.items()}
