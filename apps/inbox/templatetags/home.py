"""The admin site renders home.html and knows nothing of this app, so the template asks."""

from typing import Any

from django import template

from apps.activity.periods import DAY, PERIODS
from apps.inbox.home import charts
from apps.inbox.home.checklist import checklist
from apps.inbox.home.overview import NEEDS_A_PERSON, overview
from apps.workspaces.access import Actor

register = template.Library()


@register.simple_tag
def home_of(actor: Actor, period_slug: str) -> dict[str, Any]:
    period = PERIODS.get(period_slug, DAY)
    figures = overview(actor, period)
    labels = charts.labels_of(figures, period)
    drawn = [charts.chart_of(measure, figures) for measure in charts.MEASURES]
    steps = checklist(actor)
    return figures | {
        "period": period,
        "periods": PERIODS.values(),
        "waiting": [(view, figures["waiting"][name]) for name, view in NEEDS_A_PERSON.items()],
        "steps": steps,
        "steps_done": sum(step.done for step in steps),
        "next_step": next((step for step in steps if not step.done), None),
        "labels": labels,
        "charts": [(chart, list(zip(labels, chart.bars, strict=True))) for chart in drawn],
        "table": [(label, [chart.bars[n] for chart in drawn]) for n, label in enumerate(labels)],
    }
