"""What people searched for and asked, and which of it the documents failed."""
