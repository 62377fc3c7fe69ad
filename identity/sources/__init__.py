"""Read-only views of the outside: processes, git, harnesses, Herdr and Agent Compose."""
