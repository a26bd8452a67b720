"""Sessions: the scope in which tokens mean something."""
