"""What an agent reads when its command is refused. Of a neighbour it holds only the name."""

from identity.guard.harm import Harm
from identity.model.text import counted
from identity.sources.texts import passage
from identity.views.for_agents.start import list_names


def reason_for(harm: Harm) -> str:
    what = _text(harm.kind, names=list_names(harm.owners), files=counted(harm.files, "file"))
    if harm.kind in ("switch", "remove") and harm.files:
        what += " " + _text("has-edits", files=counted(harm.files, "file"))
    offer: str | None
    if harm.instead:
        key = {"switch": "own-worktree", "take-stash": "own-entry", "drop-stash": "own-entry"}
        offer = _text(key.get(harm.kind, "own-files"), command=harm.instead)
    elif harm.remark:
        offer = None
    elif harm.kind in ("switch", "remove"):
        offer = _text("wait")
    else:
        offer = _text("no-entry" if harm.kind.endswith("-stash") else "no-files")
    remark = _text(harm.remark) if harm.remark else None
    more = _text("more-files", count=harm.left_out) if harm.left_out else None
    return "\n".join(
        filter(
            None,
            (_text("refused", verb=harm.verb, what=what), offer, remark, more, _text("repeat")),
        )
    )


def _text(key: str, **values: object) -> str:
    return passage("guard", key, **values)
