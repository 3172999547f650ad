"""What a hidden class or state emits. `base` has the protocol, and `registry` lists the distributions."""
