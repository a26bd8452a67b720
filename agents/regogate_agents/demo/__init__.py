"""`regogate demo`: real OPA, gateway and executors, in front of sandboxes."""
