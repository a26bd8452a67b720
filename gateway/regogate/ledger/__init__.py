"""What the gateway keeps on disk: the store, its tables, the audit log and retention. All SQL is here."""
