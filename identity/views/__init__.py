"""What is shown of agents. `for_agents` never imports `for_people`."""
