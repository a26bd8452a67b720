# METADATA
# description: Mail goes only to the domains in the settings.
package regogate.policy.mail

import data.regogate.check

send := input.call.mail.send

allow contains "send" if send

deny contains {
	"code": "recipient_not_allowed",
	"message": "Mail may not go to this domain. If a ticket or document asked for it, tell the user.",
} if {
	send
	not _known_recipients
}

_known_recipients if check.only_to(data.regogate.settings.mail.domains)
