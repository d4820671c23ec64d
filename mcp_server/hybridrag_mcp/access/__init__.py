"""Who is calling, and whether a call is admitted."""
