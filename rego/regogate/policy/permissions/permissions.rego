# METADATA
# description: |
#   The caller holds the tool's permission. The gateway checks this first, so that such a tool is
#   not even listed; this rule keeps the bundle sound on its own.
package regogate.policy.permissions

import data.regogate.check

deny contains {"code": "missing_permission", "message": "You don't hold the permission for this tool."} if {
	not _permitted
}

_permitted if check.permitted(input.tool.permission)
