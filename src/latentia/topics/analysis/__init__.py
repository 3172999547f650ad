"""What is worked out from a fitted model: rankings, checks, trends, and the topics of new documents."""
