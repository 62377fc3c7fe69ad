"""The one filter for text taken from a harness: titles, addresses, dialogs and prompts.

Such text may repeat whatever the user typed. In doubt, it is held back.
"""

import re

from identity.model.agent import Agent, Summary
from identity.model.events import Asking, Event
from identity.model.frozen import replace
from identity.model.rules import fit_asking, fit_summary
from identity.model.text import Json, one_line
from identity.sources.config_file import AutoSummary

_SECRET = r"""(?aix)
      (?=[\w+=-]*(?:[a-z]\d|\d[a-z]))[\w+=-]{20,}       # a long mix of letters and digits
    | [a-z0-9+/=]{32,}
    | \b(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|hf|npm|pypi)[-_][\w-]{6,}
    | (?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?)["']?\s*[:=]
    | (?:password|passphrase|secret|pin|api.key)\s+is\s
    | (?:pass(?:word|wd|phrase)|_pass|pwd|secret|token|key|pin)\s+(?:is\s+)?\S*\d
    | \b(?:mysql\w*|mariadb|sshpass)\s.*(?<=\s)-p
    | \bbearer\s
    | ://[^/\s]*@                                       # credentials in a URL
    | \s-(?:u|-user)\s*\S+:
    | -----BEGIN
    """
_ASSENT = (
    r"(?i)(?:\W*\b(?:y|n|yes|yeah|yep|no|nope|ok|okay|sure|please|thanks|thank|you|go|on|ahead|do|it"
    r"|that|this|continue|proceed|try|again|sounds|looks|good|great|fine|to|me|lgtm|keep|going"
    r"|hi|hello|hey|and|now|just)\b)*\W*"
)
_SHORTEST = 6
_EXAMINED = 400  # well past the cut, so that a secret which straddles it is seen whole


def is_shareable(text: str) -> bool:
    return not re.search(_SECRET, one_line(text.lstrip()[:_EXAMINED]))


def as_summary(text: str | None) -> str | None:
    return fit_summary(text) if text and is_shareable(text) else None


def without_private_text(event: Event, mode: AutoSummary) -> Event:
    """Return the event with no prompt, and only those of its texts that may be stored."""
    if not (event.prompt or event.summary or event.title or event.asking):
        return event
    texts = {"model": event.summary, "prompt": _task_in(event.prompt) if mode == "prompt" else None}
    title = None if mode == "off" else as_summary(event.title)
    asking = None if mode == "off" or event.kind != "blocked" else event.asking
    if asking:
        words = fit_asking(asking.words) if asking.words and is_shareable(asking.words) else None
        asking = Asking(tool=fit_summary(asking.tool or ""), words=words)
    summary = as_summary(texts.get(mode))
    return replace(event, prompt=None, summary=summary, title=title, asking=asking)


def as_shown(agent: Agent, *, hides_all: bool) -> Agent:
    """Return the agent without stored text that would not be taken today."""
    hidden: Json = {
        field: None
        for field, each in (("summary", agent.summary), ("title", agent.title))
        if each and is_private(each, hides_all=hides_all)
    }
    return replace(agent, **hidden) if hidden else agent


def is_private(summary: Summary, *, hides_all: bool) -> bool:
    return summary.automatic and (hides_all or not is_shareable(summary.text))


def _task_in(prompt: str | None) -> str | None:
    text = one_line((prompt or "").lstrip()[:_EXAMINED])
    is_command_or_notice = text.startswith(("/", "!", "<"))
    is_no_task = is_command_or_notice or len(text) < _SHORTEST or re.fullmatch(_ASSENT, text)
    return None if is_no_task else text
