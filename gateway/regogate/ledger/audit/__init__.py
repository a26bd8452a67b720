"""The audit log: hash-chained records, and signed checkpoints that vouch for them."""
