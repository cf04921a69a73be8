"""A simulated lender whose true outcomes are known."""
