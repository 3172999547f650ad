"""From a corpus and what the user asks for to a model: planning chains, driving them and comparing them."""
