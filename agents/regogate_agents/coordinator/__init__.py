"""`regogate ask`: Claude does a job in plain words, sees only tokens, and reaches tools only through the gateway."""
