"""`hybridrag insights`."""

import math
from collections.abc import Iterator
from itertools import dropwhile
from typing import Annotated

import typer

from hybridrag.values import Json
from hybridrag_cli.cluster.remote import Remote, call_tool
from hybridrag_cli.inputs import options
from hybridrag_cli.output import show, show_json

BAR = 40
LEGEND = "█ found  ░ missed  × degraded"


def insights(
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: Annotated[str | None, typer.Option(help="Only this index.")] = None,
    days: Annotated[int | None, typer.Option(min=1, help="Only the last days.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Length of each list.")] = 20,
    as_json: options.Json = False,
) -> None:
    """Show how much the stack is used, what people ask most, and what the documents fail to answer."""
    arguments = {"index": index, "days": days, "limit": limit}
    report = call_tool(Remote(stack, namespace, context, url, token), "get_insights", arguments)
    if as_json:
        return show_json(report)
    if not report["commonest"]:
        return show("No search or question has been recorded in that time.")
    parts = _chart(report), _table("Commonest", report, "commonest"), _table("Pages to write", report, "gaps")
    return show("\n\n".join("\n".join(part) for part in parts))


def _total(period: Json) -> int:
    return int(period["searches"] + period["questions"])


def _chart(report: Json) -> Iterator[str]:
    periods = list(dropwhile(lambda period: not _total(period), report["use"]))
    scale = BAR / max(map(_total, periods))
    width = len("2000-01-01" if report["interval"] == "day" else "2000-01-01 00:00")
    yield f"{report['interval'].upper() + ' (UTC)':<{width}}  SEARCHES  QUESTIONS  MISSED  {LEGEND}"
    for period in periods:
        missed, degraded = period["missed"], period["degraded"]
        parts = (("█", _total(period) - missed - degraded), ("░", missed), ("×", degraded))
        bar = "".join(sign * math.ceil(count * scale) for sign, count in parts)
        start = period["start"][:width].replace("T", " ")
        yield f"{start}  {period['searches']:>8,}  {period['questions']:>9,}  {missed:>6,}  {bar}".rstrip()


def _table(title: str, report: Json, name: str) -> Iterator[str]:
    several = len({asked["index"] for asked in report["commonest"] + report["gaps"]}) > 1
    yield f"{title}\n  TIMES  MISSED  KIND      TEXT" if report[name] else f"{title}: none"
    for asked in report[name]:
        notes = [f"in {asked['index']}"] if several else []
        if asked["narrowed"]:
            notes.append("filtered")
        note = f" ({', '.join(notes)})" if notes else ""
        yield f"  {asked['times']:>5,}  {asked['missed']:>6,}  {asked['kind']:<8}  {asked['text']}{note}"
