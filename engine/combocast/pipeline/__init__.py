"""The stages that jobs share. Each runs on the workers and stores what it makes, once."""
