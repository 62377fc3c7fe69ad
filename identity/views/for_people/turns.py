"""A turn as `log --turns` and `show` give it."""

from identity.model.clock import SECOND, age, stamp
from identity.model.log import EndedTurn, StateChange
from identity.model.text import Json, counted


def turn_json(line: StateChange) -> Json:
    turn = line.turn
    assert turn
    left_out = {"files_left_out": turn.work.more_files} if turn.work.more_files else {}
    return {
        "at": stamp(turn.ended_at),
        "session_id": line.session_id,
        "name": line.name,
        "seconds": round((turn.ended_at - turn.began_at) / SECOND),
        "outcome": turn.outcome,
        "summary": turn.summary and turn.summary.text,
        "files": list(turn.work.files),
        **left_out,
        "commits": list(turn.work.commits),
    }


def describe_turn(turn: EndedTurn) -> str:
    """Return words such as `finished after 4m, 3 files, 1 commit`."""
    counts = {"file": len(turn.work.files) + turn.work.more_files, "commit": len(turn.work.commits)}
    outcome = "end not reported" if turn.outcome == "unknown" else turn.outcome
    changed = (counted(count, noun) for noun, count in counts.items() if count)
    return ", ".join((f"{outcome} after {age(turn.ended_at - turn.began_at)}", *changed))
