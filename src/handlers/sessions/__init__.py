"""`/v1/agents/sessions` and what lies under it."""
