# METADATA
# description: |
#   The rules for a coding agent's hook. Work inside the workspace and harmless commands run. Credentials, the
#   agent's own settings and destructive commands are denied. The rest waits.
package regogate.policy.coding

import data.regogate.coding

allow contains "hook" if {
	input.tool.local == true # This line only saves time, here and below.
	coding.applies
}

deny contains reason if {
	input.tool.local == true
	coding.applies
	some reason in coding.denials
}

hold contains reason if {
	input.tool.local == true
	coding.applies
	some reason in coding.holds
}

# METADATA
# description: This package looks at all that the call does, so the provenance rules need not.
judges if {
	input.tool.local == true
	coding.applies
	not coding.trusted_tool
	not data.regogate.observe.packages.coding
}
