"""The machine as agent-id sees it: files, settings, processes, Herdr and Agent Compose."""
