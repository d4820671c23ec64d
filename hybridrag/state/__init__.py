"""What a stack remembers in its state index: receipts, notes on files, and the progress of Jobs."""
