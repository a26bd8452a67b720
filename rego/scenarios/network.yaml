A scanner is blocked with nobody asked:
  tool: opnsense_block_ip
  arguments: {address: 203.0.113.156}
  expect: allow

Past the hourly count, a block waits for a person:
  tool: crowdsec_ban
  arguments: {address: 203.0.113.156}
  used: {automatic blocks: 20}
  expect: hold
  reason: limit_exceeded

A ban of more than a day waits for a person:
  tool: crowdsec_ban
  arguments: {address: 203.0.113.156, duration_seconds: 86401}
  expect: hold
  reason: network_change

A private address waits for a person:
  tool: opnsense_block_ip
  arguments: {address: 10.0.0.7}
  expect: hold
  reason: network_change

A range waits for a person:
  tool: opnsense_block_ip
  arguments: {address: 203.0.113.0/24}
  expect: hold
  reason: network_change

The resolver is not blocked:
  tool: opnsense_block_ip
  arguments: {address: "::ffff:192.0.2.53"}
  expect: deny
  reason: protected_network

Half of the internet is not banned:
  tool: crowdsec_ban
  arguments: {address: 128.0.0.0/1}
  expect: deny
  reason: range_too_wide

A probe waits for a person:
  tool: opnsense_ping_host
  arguments: {host: 192.0.2.53}
  expect: hold
  reason: network_probe

A VPN site does not take over the resolver's network:
  tool: wireguard_add_site
  arguments: {interface: wg0, name: branch, networks: [192.0.2.0/24]}
  facts: {networks: [10.8.0.2/32]}
  expect: deny
  reason: protected_network

A VPN client does not get the resolver's address:
  tool: wireguard_add_client
  arguments: {interface: wg0, name: ann}
  facts: {networks: [192.0.2.53/32]}
  expect: deny
  reason: protected_network

No rule passes everything:
  tool: opnsense_add_filter_rule
  arguments: {action: pass, interface: wan, source: {name: any}, destination: {name: any}}
  facts:
    proposed:
      action: pass
      enabled: true
      source: &anywhere {any: true, negated: false, networks: [], aliases: []}
      destination: *anywhere
  expect: deny
  reason: any_to_any

A rule does not block the resolver through an alias:
  tool: opnsense_add_filter_rule
  arguments: {action: block, interface: lan, source: {name: any}, destination: {name: servers}}
  facts:
    proposed:
      action: block
      enabled: true
      source: *anywhere
      destination: {any: false, negated: false, networks: [192.0.2.48/28], aliases: [servers]}
  expect: deny
  reason: protected_network

The default deny rule stays:
  tool: opnsense_del_filter_rule
  arguments: {uuid: &rule a1000000-0000-4000-8000-000000000004}
  facts:
    rule: {uuid: *rule, action: block, description: Last resort, source: *anywhere, destination: *anywhere}
  expect: deny
  reason: protected_rule

The block list is not flushed:
  tool: opnsense_flush_alias
  arguments: {name: regogate_blocked}
  facts: {aliases: [{name: regogate_blocked}]}
  expect: deny
  reason: protected_alias
