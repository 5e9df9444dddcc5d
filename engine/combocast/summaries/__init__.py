"""What a job prints when it ends."""
