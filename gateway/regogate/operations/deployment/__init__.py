"""A deployment as a whole: creating its files, running its processes, and checking its health."""
