"""Sources that many watches share, so that cost follows change and not the number of watches."""
