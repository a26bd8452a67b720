"""The two HTTP ports. These are thin edges: they parse, authenticate, and map errors to statuses."""
