"""Standing instructions: the layers that apply to an audience, and how they join."""

from identity.model.frozen import Frozen
from identity.model.revisions import SCOPES, Audience, Revision
from identity.model.text import Json, without_empty
from identity.registry import Registry


class Profile(Frozen):
    layers: list[Revision]
    """The current revision of each layer that has one, in joining order."""

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(layer.system_prompt for layer in self.layers if layer.system_prompt)

    @property
    def extra_config(self) -> Json:
        merged: Json = {}
        for layer in self.layers:
            merged = merge_patch(merged, layer.extra_config)
        return merged

    @property
    def revision(self) -> int:
        return max((layer.number for layer in self.layers), default=0)

    def layer(self, scope: str) -> Revision | None:
        return next((layer for layer in self.layers if layer.scope == scope), None)


def current(registry: Registry, audience: Audience) -> Profile:
    heads = registry.store.heads(audience)
    return Profile(layers=sorted(heads, key=lambda layer: SCOPES.index(layer.scope)))


def pending(registry: Registry, audience: Audience | None = None) -> list[Revision]:
    """Changes that await review; without an audience, everyone's."""
    return registry.store.revisions(audience, "pending")


def default_scope(audience: Audience) -> str:
    return "role" if audience.role else "project" if audience.projects else "user"


def merge_patch(target: object, patch: Json) -> Json:
    """RFC 7386: objects merge, null deletes, and anything else replaces."""
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def config_view(profile: Profile) -> Json:
    view = {
        "system_prompt": profile.system_prompt,
        "system_prompt_length": len(profile.system_prompt),
        "extra_config": profile.extra_config,
        "revision": profile.revision,
    }
    return view | without_empty({"layers": [layer_view(layer) for layer in profile.layers]})


def layer_view(layer: Revision) -> Json:
    return without_empty(
        {
            "scope": layer.scope,
            "project": next(iter(layer.audience.projects), None),
            "role": layer.audience.role,
            "revision": layer.number,
            "system_prompt": layer.system_prompt,
            "extra_config": layer.extra_config,
        }
    )
