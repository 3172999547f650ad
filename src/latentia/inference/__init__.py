"""What the families' methods share: the loop, EM, and the comparison of sizes."""
