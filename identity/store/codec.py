"""Records as JSON documents. Fields at their defaults are left out, so new ones can be added."""

from identity.model import lean_json
from identity.model.frozen import Frozen, fields_set
from identity.model.records import Agent, Extension, Process, Signal, Summary
from identity.model.revisions import Audience, Edit, Revision
from identity.model.text import Json


def encode(record: Frozen | Json) -> str:
    return lean_json.dumps(record, default=fields_set)


def agent_from(document: Json) -> Agent:
    """Consumes the document."""
    for name in ("ended", "said", "observed"):
        if name in document:
            document[name] = Signal(**document[name])
    if "summary" in document:
        document["summary"] = Summary(**document["summary"])
    if "holders" in document:
        document["holders"] = tuple(Process(**holder) for holder in document["holders"])
    if extensions := document.get("extensions"):
        document["extensions"] = {owner: Extension(**each) for owner, each in extensions.items()}
    return Agent(**document)


def revision_from(document: Json) -> Revision:
    """Consumes the document."""
    audience = document["audience"]
    audience["projects"] = tuple(audience.get("projects", ()))
    document["audience"] = Audience(**audience)
    if edit := document.get("edit"):
        edit["clear"] = tuple(edit.get("clear", ()))
        document["edit"] = Edit(**edit)
    return Revision(**document)
