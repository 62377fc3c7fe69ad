import re

from identity import names
from identity.caller import Caller
from identity.enrolment import newcomer, save
from identity.model import rules
from identity.presence import Presence
from tests.support import seeding


def test_the_word_lists_are_long_valid_and_without_repeats():
    first, family, realms = (names.words(kind) for kind in ("first", "family", "realm"))
    assert len(first) >= 500 and len(family) >= 500
    every = first + family + realms
    assert len(set(every)) == len(every)
    assert all(rules.name_part(word, "word") == word for word in every)


def test_a_family_holds_more_children_than_there_are_first_names(home):
    with seeding.opened(home) as registry, registry.store.writing():
        presence = Presence(registry)
        callers = (Caller(session_id=f"c{number}", parent_id="parent") for number in range(3000))
        children = [save(presence, newcomer(presence, caller), None) for caller in callers]
        parent = registry.lookup("parent")
        assert len({child.slug for child in children} | {parent.slug}) == 3001
        for child in children:
            assert re.fullmatch(rf"[A-Z][a-z-]+ {parent.family_name} of {parent.realm}", child.name)
            assert registry.lookup(child.name) == child
