"""An engine embeds, searches and generates. Everything else is written once, above it."""
