"""The ways in: the agent port with MCP, the operator port, the console and the command line."""
