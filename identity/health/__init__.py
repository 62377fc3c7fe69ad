"""Checking an installation."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """One line of `doctor`'s report."""

    name: str
    status: Literal["ok", "warning", "broken"]
    detail: str
    remedy: str | None = None
