"""Passages to signals to principles to axioms. Models propose; the code here decides."""
