"""`regogate policy`: checking, testing, explaining and replaying. Nothing here runs a tool or writes the store."""
