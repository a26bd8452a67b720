"""What agents, the gateway and executors say to each other. Imports nothing else of ours."""
