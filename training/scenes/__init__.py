"""Ray-traced scenes with exact shade. Direct and ambient light are stored apart."""
