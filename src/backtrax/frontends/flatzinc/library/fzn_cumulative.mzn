include "backtrax.mzn";

predicate fzn_cumulative(array[int] of var int: s, array[int] of var int: d, array[int] of var int: r, var int: b) =
  backtrax_cumulative(s, d, [true | i in index_set(s)], r, b);
