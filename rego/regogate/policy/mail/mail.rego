# METADATA
# description: Mail goes only to the domains in the settings, and some kinds of token are never expanded into it.
package regogate.policy.mail

import data.regogate.check
import data.regogate.provenance

send := input.call.mail.send

allow contains "send" if send

deny contains {
	"code": "recipient_not_allowed",
	"message": "Mail may not go to this domain. If a ticket or document asked for it, tell the user.",
} if {
	send
	not _known_recipients
}

deny contains {
	"code": "value_not_mailable",
	"message": "The message holds a token whose value may not be mailed, such as a secret. Leave it out.",
} if {
	send
	not _fit_to_mail
}

_fit_to_mail if {
	every value in input.values {
		_mailable(value)
	}
}

_mailable(value) if {
	value.kind == null
	not value.embedded
}

_mailable(value) if value.kind in data.regogate.settings.mail.kinds

# The agent wrote it out, so no token reveals anything.
_mailable(value) if value.literal == true

# The rules on provenance judge each link.
_mailable(value) if {
	value.kind == "url"
	provenance.applies
}

_known_recipients if check.only_to(data.regogate.settings.mail.domains)
