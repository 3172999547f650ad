"""What a hidden class or state emits: categories, Gaussian numbers, Poisson counts and words."""
