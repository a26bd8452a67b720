"""Who is calling. Identity and tenant come from the credential, never from the request."""
