"""What a reply tells its agent about edits: its neighbours', and what has become of its own."""

from identity.agents.presence import Presence
from identity.agents.saving import amend
from identity.git.run import NotYet, Unanswered
from identity.model.agent import Agent
from identity.model.edits import Overlap
from identity.model.events import KnownToAgent
from identity.model.frozen import replace
from identity.sources.settings import load_settings
from identity.store.registry import Registry


class WorkNotices:
    """Each method returns lines for the reply. `finish` then notes whether they arrived."""

    def __init__(self, registry: Registry, presence: Presence) -> None:
        self.fault: Unanswered | None = None
        """Why some notice has to wait."""
        self._registry, self._presence = registry, presence
        self._claimed: list[Overlap] = []
        self._with_news: Agent | None = None

    def about_own_work(
        self, agent: Agent, told: KnownToAgent, most: int
    ) -> tuple[list[str], KnownToAgent]:
        from identity.views.for_agents import work

        self._with_news = agent = replace(agent, work_news=agent.work_news[:most])
        lines = work.about_own_work(self._registry.store, agent.work_news, told.was_switched)
        return lines, replace(told, was_switched=False)

    def about_editors(self, agent: Agent, told: KnownToAgent) -> tuple[list[str], KnownToAgent]:
        from identity.edits.owners import new_editors
        from identity.views.for_agents import work

        if not (new := new_editors(self._registry, self._presence, agent, told.edits_seen)):
            self.fault = NotYet()
            return [], told
        return work.about_editors(new.agents), replace(told, edits_seen=new.edits_seen)

    def about_overlaps(self, agent: Agent, most_named: int) -> list[str]:
        from identity.edits.overlaps import claim_owed
        from identity.views.for_agents import work

        owed = claim_owed(self._registry, agent)
        self._claimed, self.fault = list(owed.overlaps), owed.fault or self.fault
        if not (self._claimed and load_settings(self._registry.env).overlap_notices):
            return []
        store = self._registry.store
        return work.about_overlaps(store, self._presence, agent, self._claimed, most_named)

    def finish(self, *, is_taken: bool) -> None:
        """Mark what the reply held as told, or as owed again."""
        if not (self._claimed or self._with_news):
            return
        store, heard = self._registry.store, self._with_news
        if self._claimed:
            from identity.edits.overlaps import end_claim

            end_claim(store, self._claimed, is_told=is_taken)
        if is_taken and heard and heard.work_news:
            with store.writing():
                if agent := store.agents.get_to_change(heard.session_id):
                    rest = tuple(each for each in agent.work_news if each not in heard.work_news)
                    amend(store, replace(agent, work_news=rest), agent)
