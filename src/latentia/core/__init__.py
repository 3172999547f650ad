"""What every model family stands on: compilation, vectors, random numbers, threads and errors."""
