"""The operator's process: start-up, the Lease and the watches."""
