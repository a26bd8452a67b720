"""What operators can do, with a running gateway and with a deployment on disk."""
