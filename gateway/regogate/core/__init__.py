"""The path of a call: the gate, the decision, the lifecycle, and the rules for limits, retries and approvals."""
