include "backtrax.mzn";

% A task of duration 0 may lie within another.
predicate fzn_disjunctive(array[int] of var int: s, array[int] of var int: d) =
  forall(x in d)(x >= 0) /\ backtrax_no_overlap(s, d, [x > 0 | x in d]);
