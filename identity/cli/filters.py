"""The filters that `discover` and `watch` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress

from identity.agents.discover import Query
from identity.model.agent import LIST_SCOPES, STATES
from identity.model.clock import HOUR, parse_span
from identity.model.errors import Refused


def add_filters(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("--scope", default="all", help=f"{', '.join(LIST_SCOPES)} (default: all)")
    option("--state", help=", ".join(STATES))
    option("--query", metavar="TEXT", help="part of a name, alias, role, branch or summary")
    option("--harness", metavar="HARNESS", help="only agents of this harness")
    option("--file", metavar="PATH", help="only those that edited this file or folder")
    option("--realm", metavar="NAME", help="only agents of this realm")
    recent = "only those updated in so many hours, or in a span such as 15m or 7d"
    option("--recent", type=_hours, metavar="HOURS", help=recent)
    option("--all", action="store_true", help="stopped agents too; in Herdr, also those outside it")


def query_from(args: Namespace, *, limit: int) -> Query:
    return Query(
        scope="repo" if args.scope == "project" else args.scope,  # as `config` calls it
        state=args.state,
        text=args.query,
        harness=args.harness,
        file=args.file,
        realm=args.realm,
        recent_hours=args.recent,
        include_stopped=args.all,
        limit=limit,
    )


def is_filtered(args: Namespace) -> bool:
    filters = (args.state, args.query, args.harness, args.file, args.realm, args.recent)
    return args.scope != "all" or any(each is not None for each in filters)


def _hours(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    try:
        return parse_span(text, "the value") / HOUR
    except Refused as error:
        raise ArgumentTypeError(error) from None
