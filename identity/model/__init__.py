"""Records, rules and text handling that every other layer shares. Imports none of them."""
