"""`forget` erases documents or items, and all that was made from them."""
