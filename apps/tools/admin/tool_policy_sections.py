"""The fields that say who must approve, whose records a tool may touch, and where it runs.

Those that the definition lacks are pickers, which tool_pickers turns into its settings.
"""

from apps.tools.admin import tool_fields as kinds
from apps.tools.admin.tool_conditions import ALWAYS, OPEN_ENDED, OPERATORS, VERIFIED_BY
from apps.tools.admin.tool_fields import TICKED, Field, Rows
from apps.tools.admin.tool_pickers import CLAUSES, ENVIRONMENTS, SOURCES
from apps.workspaces.models import Environment

ENVIRONMENT_NAMES = dict(Environment.choices)
OUTCOMES = {
    "allow": "Run without approval",
    "approve": "One person approves",
    "two_people": "Two people approve",
    "deny": "Deny it",
}

# fmt: off
_SUBJECTS = {  # The browser adds the parameters, and their totals.
    "": "Choose a value",
    "today.calls": "Calls in 24 hours",
    **SOURCES,
    VERIFIED_BY: "How the customer was verified",
    "customer.": "Another value of the customer",
    "record.": "A part of the look-up's record",
    ALWAYS: "Any call",
}


def _clause(slot: str) -> tuple[Field, ...]:
    earlier = [f"{name}.used={TICKED}" for name in CLAUSES[1 : CLAUSES.index(slot) + 1]]
    used, field = " ".join(["how=picked", *earlier]), f"{slot}.field"
    joined = Field(f"{slot}.used", "And another condition", kinds.TICK,
                   when=" ".join(["how=picked", *earlier[:-1]]))
    return (
        *([joined] if earlier else []),
        Field(field, "And if" if earlier else "If", kinds.SELECT, when=used, options=_SUBJECTS),
        Field(f"{slot}.name", "Its name", kinds.TEXT,
              when=f"{used} {field}={','.join(OPEN_ENDED)}"),
        Field(f"{slot}.operator", "Comparison", kinds.SELECT, when=f"{used} {field}!={ALWAYS}",
              options={name: operator.words for name, operator in OPERATORS.items()}),
        Field(f"{slot}.value", "Compared with", kinds.TEXT,
              when=f"{used} {field}!={ALWAYS},{VERIFIED_BY} {slot}.operator!=given,missing"),
        Field(f"{slot}.verified", "Verified", kinds.SELECT, when=f"{used} {field}={VERIFIED_BY}",
              options={"sender": "By your own system", "lookup": "By what they told the agent",
                       "nobody": "Not at all"}),
    )


_NEW_RULE = {"how": "picked", "then": "approve"} | {
    slot: {"operator": "is", "verified": "sender"} for slot in CLAUSES
}

RULES = (
    Field("mode", "Approval", kinds.SELECT, "For each call that no rule decides.", options={
        "": "Reads run, and changes wait for approval",
        "requires_approval": "Always wait for approval",
        "draft_only": "Leave a draft for a teammate to send",
        "immediate": "Run at once, even if it changes data"}),
    Rows("rules", "rule", blank=_NEW_RULE, fields=(
        Field("how", "Written", kinds.SELECT, options={"picked": "With pickers", "cel": "As CEL"}),
        *(field for slot in CLAUSES for field in _clause(slot)),
        Field("when", "Condition", kinds.CODE, "It can use args, customer, today and record.",
              when="how=cel", example="args.amount > record.total"),
        Field("then", "Then", kinds.SELECT, options=OUTCOMES),
    )),
)

IDENTITY = (
    Field("owner.how", "Whose records it may show or change", kinds.SELECT, also="owner_rule",
          options={"": "Anyone's: it holds nothing private",
                   "picked": "Only this customer's own",
                   "cel": "Those that meet a CEL condition"}),
    Field("owner.part", "Part that names the owner", kinds.TEXT,
          "In the answer, or in the look-up's record.", when="owner.how=picked",
          example="customer_id"),
    Field("owner.name", "It must be", kinds.SELECT, when="owner.how=picked",
          options={key.removeprefix("customer."): words for key, words in SOURCES.items()}),
    Field("owner_rule", "Ownership rule", kinds.CODE, "It can use answer and customer.",
          when="owner.how=cel", example="answer.customer_id == customer.id"),
    Field("lookup.tool", "Look-up", kinds.SELECT,
          "For a tool that changes data: the read that fetches the record first. The card shows "
          "that record, and it is read again before sending.", options={"": "None"}),
    Rows("lookup_arguments", "value of the look-up", blank={}, also="lookup.arguments", fields=(
        Field("theirs", "Parameter of the look-up", kinds.HIDDEN),
        Field("ours", "Parameter that gives it", kinds.SELECT, options={"": "None"}),
    )),
    Field("match.how", "Identifies a customer who is not signed in", kinds.SELECT,
          "For a read that takes two things which only they know, such as an order number and "
          "its e-mail. Exactly one record must match.", also="identifies",
          options={"": "No", "picked": "Yes, if the record holds what they said",
                   "cel": "Yes, if the record meets a CEL condition"}),
    Field("match.part", "Part to check", kinds.TEXT, when="match.how=picked", example="email"),
    Field("match.name", "It must equal", kinds.SELECT, when="match.how=picked",
          options={"": "Choose a parameter"}),
    Field("identifies.match", "Condition for a match", kinds.CODE, "It can use answer and args.",
          when="match.how=cel", example="answer.email == args.email"),
    Rows("identity_values", "customer value", blank={}, also="identifies.values", fields=(
        Field("name", "Value of the customer", kinds.TEXT, example="id, email or phone"),
        Field("part", "Part that holds it", kinds.TEXT, example="customer_id"),
    )),
)

REACH = (
    *(Field(f"only_in.{name}", ENVIRONMENT_NAMES[name], kinds.TICK, also="environments")
      for name in ENVIRONMENTS),
    *(Field(f"environment_settings.{name}.base_url", f"{ENVIRONMENT_NAMES[name]}: base address",
            kinds.TEXT, example=f"https://{name}.yourshop.com") for name in ENVIRONMENTS),
    *(Field(f"environment_settings.{name}.profile", f"{ENVIRONMENT_NAMES[name]}: auth profile",
            kinds.SELECT, options={"": "The tool's own sign-in"}) for name in ENVIRONMENTS),
    Field("sectors", "Sectors", kinds.LIST,
          "Only agents and API keys of these sectors may use it. Left blank, all may.",
          example="support, billing"),
    Field("publisher", "Publisher", kinds.TEXT, "The team that looks after this tool."),
    Field("external_id", "External id", kinds.TEXT, "Its id in the system that it came from."),
)
# fmt: on
