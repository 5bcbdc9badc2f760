"""`backtrax test`: runs a program for any exercise against test cases."""
