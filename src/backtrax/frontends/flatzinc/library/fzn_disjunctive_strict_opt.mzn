include "backtrax.mzn";

predicate fzn_disjunctive_strict_opt(array[int] of var opt int: s, array[int] of var int: d) =
  forall(x in d)(x >= 0) /\ backtrax_no_overlap([deopt(x) | x in s], d, [occurs(x) | x in s]);
