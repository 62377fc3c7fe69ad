"""The rules about turns and states, as pure functions of an agent's record."""
