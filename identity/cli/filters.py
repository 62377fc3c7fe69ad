"""The filters that `discover` and `watch` share."""

from identity.cli.quick import Arguments, Options
from identity.discovery import SCOPES, Query
from identity.model.rules import STATES


def add_filters(parser: Options) -> None:
    option = parser.add_argument
    option("--scope", default="all", help=f"{', '.join(SCOPES)} (default: all)")
    option("--state", help=", ".join(STATES))
    option("--query", metavar="TEXT", help="part of a name, seat, alias or summary")
    option("--realm", metavar="NAME", help="only agents of this realm")
    option("--recent", type=float, metavar="HOURS", help="only those updated since then")
    option("--all", action="store_true", help="stopped agents too, and those outside Herdr")


def query_from(args: Arguments, *, limit: int, only_in_herdr: bool = False) -> Query:
    return Query(
        scope=args.scope,
        state=args.state,
        text=args.query,
        realm=args.realm,
        recent_hours=args.recent,
        include_stopped=args.all,
        limit=limit,
        only_in_herdr=only_in_herdr,
    )
