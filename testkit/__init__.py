"""What tests/, bench/ and deploy/ share. It needs no pytest."""
