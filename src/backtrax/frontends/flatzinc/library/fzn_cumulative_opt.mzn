include "backtrax.mzn";

predicate fzn_cumulative_opt(
  array[int] of var opt int: s, array[int] of var int: d, array[int] of var int: r, var int: b
) = backtrax_cumulative([deopt(x) | x in s], d, [occurs(x) | x in s], r, b);
