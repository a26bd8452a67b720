package regogate.policy.shop

import data.regogate.check

credit := input.call.shop.credit

allow contains "notify" if input.call.shop.notify

allow contains "credit" if {
	check.own(credit.facts.account)
	check.positive_integer(credit.arguments.cents)
}

hold contains {"code": "large_credit", "message": "Two people must approve this.", "quorum": 2} if {
	credit
	not _small
}

limit contains {
	"key": ["credit for", credit.arguments.customer],
	"amount": credit.arguments.cents,
	"max": 6000,
	"window_seconds": 86400,
}

_small if check.at_most(credit.arguments.cents, 2000)
