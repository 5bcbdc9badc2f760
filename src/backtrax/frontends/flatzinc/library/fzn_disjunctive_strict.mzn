include "backtrax.mzn";

predicate fzn_disjunctive_strict(array[int] of var int: s, array[int] of var int: d) =
  backtrax_no_overlap(s, d, [true | i in index_set(s)]);
