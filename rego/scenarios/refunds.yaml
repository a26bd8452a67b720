# Run with `regogate policy test`. They follow settings/data.yaml, so change them together.

A small refund is paid:
  principal: &acme {tenant: acme}
  tool: payments_refund
  arguments: &refund {charge_id: ch_1, amount_minor: 4000, currency: usd}
  facts:
    charge: &charge {tenant: acme, status: succeeded, captured: true, disputed: false, currency: usd, refundable_minor: 50000}
  expect: allow

A large refund waits for a person:
  principal: *acme
  tool: payments_refund
  arguments: {<<: *refund, amount_minor: 10001}
  facts: {charge: *charge}
  expect: hold
  reason: large_refund

Small refunds on one charge add up:
  principal: *acme
  tool: payments_refund
  arguments: *refund
  facts: {charge: *charge}
  used: {refunds of ch_1: 6001}
  expect: hold
  reason: limit_exceeded

A tenant stops at its daily cap:
  principal: *acme
  tool: payments_refund
  arguments: *refund
  facts: {charge: *charge}
  used: {refunds in usd: 96001}
  expect: deny
  reason: limit_exceeded

No more is refunded than is left:
  principal: *acme
  tool: payments_refund
  arguments: *refund
  facts: {charge: {<<: *charge, refundable_minor: 3999}}
  expect: deny
  reason: over_refund

A disputed charge is not refunded:
  principal: *acme
  tool: payments_refund
  arguments: *refund
  facts: {charge: {<<: *charge, disputed: true}}
  expect: deny
  reason: charge_not_eligible

A refund is in the currency of its charge:
  principal: *acme
  tool: payments_refund
  arguments: {<<: *refund, currency: eur}
  facts: {charge: *charge}
  expect: deny
  reason: currency_mismatch

Another tenant's charge can't be refunded:
  principal: {tenant: globex}
  tool: payments_refund
  arguments: *refund
  facts: {charge: *charge}
  expect: deny
  reason: not_found

Another tenant's charge can't be read:
  principal: {tenant: globex}
  tool: payments_get_charge
  arguments: {charge_id: ch_1}
  facts: {charge: *charge}
  expect: deny
  reason: not_found
