include "backtrax.mzn";

predicate fzn_lex_lesseq_bool(array[int] of var bool: x, array[int] of var bool: y) = backtrax_lex_less_equal(x, y);
