"""The reason codes that are known to be made from no value."""

from regogate.core.question import FAILURES

SHIPPED = FAILURES | {
    *("missing_permission", "no_rule", "not_found", "regogate_budgets", "unknown_cost"),
    *("after_refusal", "copied_text", "not_requested", "unjudged_write", "unknown_destination", "unknown_link"),
    *("unnamed_target", "recipient_not_allowed", "secret_in_message", "value_not_mailable"),
    *("charge_not_eligible", "currency_mismatch", "invalid_amount", "large_refund", "over_refund"),
    *("transfer_not_reversible", "any_to_any", "network_change", "network_probe", "protected_alias"),
    *("protected_network", "protected_rule", "range_too_wide"),
    *("credential_file", "denied_command", "destructive_command", "gateway_key", "own_settings", "outside_workspace"),
    *("protected_file", "unclear_command", "unlisted_command", "unlisted_tool", "unnamed_link", "wide_search"),
    "possible_credentials",
    *("sql_argument", "sql_credentials", "sql_denied", "sql_function", "sql_unknown", "sql_write"),
}
"""Those of the shipped rules. The gateway and clients act on them, so a customer called `Found` must change none."""
