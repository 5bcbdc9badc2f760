include "backtrax.mzn";

predicate fzn_disjunctive_opt(array[int] of var opt int: s, array[int] of var int: d) =
  backtrax_no_overlap([deopt(x) | x in s], d, [occurs(s[i]) /\ d[i] != 0 | i in index_set(s)]);
