"""Which labels are probably wrong? A ranking of the rows, by what the other rows say of them."""
