"""What every Regogate process needs from the machine: listeners, children, signals and files."""
