"""Several gateway processes behind one pair of ports. Each is a replica, so they share little besides the store."""
