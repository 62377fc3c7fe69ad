import re

from identity.agents import names
from identity.agents.presence import Presence
from identity.agents.register import new_agent
from identity.agents.saving import save
from identity.callers.caller import Caller, Sender
from identity.model import rules
from tests.support import seeding


def test_the_word_lists_are_long_valid_and_without_repeats():
    first, family, realms = (names.words(kind) for kind in ("first", "family", "realm"))
    assert len(first) >= 500 and len(family) >= 500
    every = first + family + realms
    assert len(set(every)) == len(every)
    assert all(rules.name_part(word, "word") == word for word in every)


def test_a_family_holds_more_children_than_there_are_first_names(home):
    with seeding.opened(home) as registry, registry.store.writing():
        presence, sender = Presence(registry), Sender(env=home.env)
        parent = save(
            registry.store,
            presence,
            new_agent(registry, presence, Caller(sender=sender, session_id="p")),
            None,
        )
        callers = (Caller(sender=sender, session_id=f"c{n}", parent_id="p") for n in range(1500))
        children = [
            save(registry.store, presence, new_agent(registry, presence, c, relative=parent), None)
            for c in callers
        ]
        assert len({child.name.slug for child in children} | {parent.name.slug}) == 1501
        for child in children:
            name = str(child.name)
            assert re.fullmatch(rf"[A-Z][a-z-]+ {parent.name.family} of {parent.name.realm}", name)
            assert names.find_exactly(registry.store, name) == child
