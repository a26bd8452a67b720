"""A typed client for the agent port."""
