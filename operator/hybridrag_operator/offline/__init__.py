"""What the command does with the operator's code and no operator: `plan` and `purge`."""
