# Run with `regogate policy test`.

The agent may read a balance:
  principal: agent
  tool: credits_balance
  arguments: {account: ada}
  expect: allow
