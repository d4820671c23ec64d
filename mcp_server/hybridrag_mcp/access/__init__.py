"""Who is calling, what they may see, and whether a call is admitted."""
