"""The tools that exist, who may call them, and what their arguments mean."""
