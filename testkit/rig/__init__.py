"""The real operator without pods, and the ways to damage, edit and judge its stacks."""
