"""One module per remover."""
